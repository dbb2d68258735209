#include "module/base/sealed_form.h"

#include <ctime>

#include "lib/base/text.h"
#include "module/base/encode_form.h"

namespace sessiongate {

std::string seal_form(const Keyring& keys, std::string_view purpose,
                      std::vector<Form::Field> fields, std::chrono::seconds ttl) {
  fields.emplace_back("until", std::to_string(std::time(nullptr) + ttl.count()));
  return to_base64(keys.seal(purpose, encode_form(fields)));
}

std::optional<Form> unseal_form(const Keyring& keys, std::string_view purpose,
                                std::string_view sealed) {
  const std::optional<std::string> plaintext =
      keys.unseal(purpose, from_base64(sealed).value_or(""));
  if (!plaintext) return std::nullopt;
  Form form(*plaintext);
  if (get_remaining_ttl(form).count() <= 0) return std::nullopt;
  return form;
}

std::chrono::seconds get_remaining_ttl(const Form& form) {
  return std::chrono::seconds(std::stoll(std::string(form["until"])) - std::time(nullptr));
}

}  // namespace sessiongate
