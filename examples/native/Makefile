# Builds the examples against an installed sessiongate:
#
#   make PKG_CONFIG_PATH=PREFIX/lib/pkgconfig

all: cart own_login http_server

cart: PACKAGES := fcgi
own_login: PACKAGES := fcgi libxcrypt
http_server: PACKAGES := cpp-httplib

%: %.cpp
	$(CXX) -std=c++17 $(CXXFLAGS) $< $$(pkg-config --cflags --libs sessiongate $(PACKAGES)) -o $@
