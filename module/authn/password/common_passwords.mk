# Compiles in the list of python3-zxcvbn, without the passwords that are too short anyway. Debian's
# libzxcvbn has a shorter list, and alone would pass one in eight of the 3,000 commonest.
SYSTEM_PYTHON ?= /usr/bin/python3
MODULE_OBJECTS += $(BUILD)/obj/generated/common_passwords.o

$(BUILD)/obj/generated/common_passwords.cpp: module/authn/password/common_passwords.mk
	@mkdir -p $(@D)
	@{ echo '#include "module/authn/password/common_passwords.h"' && \
	  echo 'std::string_view sessiongate::get_common_passwords() { return R"common(' && \
	  $(SYSTEM_PYTHON) -X utf8 -c 'from zxcvbn.frequency_lists import FREQUENCY_LISTS as lists; \
	    print(*(word for word in lists["passwords"] if len(word) >= 8), sep="\n")' && \
	  echo ')common"; }'; } >$@
