#include <algorithm>

#include "module/base/encode_form.h"
#include "module/base/sealed_form.h"
#include "tests/fuzz/issued.h"
#include "tests/fuzz/target.h"

namespace sessiongate::fuzz {
namespace {

void check_as_form(std::string_view input) {
  const Form form(input);
  require(Form(encode_form(form.get_fields())).get_fields() == form.get_fields(),
          "fields survive encoding");
  if (!form.get_fields().empty()) {
    const auto& [name, value] = form.get_fields().front();
    require(form[name] == value, "the first value under a name counts");
  }
  std::vector<Form::Field> longer = form.get_fields();
  longer.emplace_back("last", "a b");
  require(Form(std::string(input) + "&last=a+b").get_fields() == longer,
          "no broken field swallows the next");
}

void check_as_value(const std::string& text) {
  const std::vector<Form::Field> fields = {{"next", text}, {text, "1"}};
  const std::string encoded = encode_form(fields);
  require(Form(encoded).get_fields() == fields,
          "any text survives as a name or value, and adds none");
  require(encoded.find_first_of("\"#'<>?;,\\") == std::string::npos &&
              std::ranges::all_of(encoded, [](char c) { return c > ' ' && c <= '~'; }),
          "an encoded form is fit for a URL, a header or a page");
}

void check_sealed_form(const std::string& input) {
  const Keyring& keys = get_sample_keyring();
  require(unseal_form(keys, kPurpose, input).has_value() == (input == kIssuedForm),
          "the form that was sealed opens, in one spelling, and no other");
  const auto seal_and_open = [&](std::chrono::seconds ttl) {
    return unseal_form(keys, kPurpose, seal_form(keys, kPurpose, {{"next", input}}, ttl));
  };
  const std::optional<Form> opened = seal_and_open(std::chrono::days(1));
  require(opened && (*opened)["next"] == input, "any text survives a sealed form");
  require(!seal_and_open(-std::chrono::days(1)), "no text keeps a sealed form from expiring");
}

void check_input(std::string_view input) {
  const std::string text(input);
  check_as_form(input);
  check_as_value(text);
  check_sealed_form(text);
}

std::vector<std::string> make_seeds() {
  return {"username=zo%C3%AB&password=50%25+off%26more&next=%2Fwiki%3Fa%3D1",
          "a=1&&a=2&=&bare&b==%zz%-1%00%2", "x&until=99999999999", std::string(kIssuedForm)};
}

}  // namespace

const Target kForms = {"forms", check_input, make_seeds};

}  // namespace sessiongate::fuzz
