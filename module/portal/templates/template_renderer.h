#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lib/config/config_file.h"

namespace sessiongate {

// A template's variables. All are escaped where they are used; an empty one counts as false.
using Fields = std::map<std::string, std::string>;
using Lists = std::map<std::string, std::vector<Fields>>;

struct Asset {
  std::string content_type;
  std::string content;
};

// The templates, messages and static assets of the gate's pages. Immutable and thread-safe.
class TemplateRenderer {
 public:
  // Reads [branding] and the files that it names, and records validation errors in `branding`.
  explicit TemplateRenderer(const ConfigTable& branding);
  ~TemplateRenderer();

  // Renders the template `page`.html inside the layout. The heading is the message `page`_title,
  // unless `fields` has a "heading".
  [[nodiscard]] std::string render(const std::string& page, const Fields& fields,
                                   const Lists& lists = {}) const;

  // Returns the text of `key` in wording.toml, or an empty string if the key is unknown.
  [[nodiscard]] std::string get_message(std::string_view key) const;

  [[nodiscard]] const std::string& get_title() const;
  [[nodiscard]] const Asset& get_stylesheet() const;
  [[nodiscard]] const Asset& get_logo() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

// Replaces non-ASCII characters with numeric character references.
[[nodiscard]] std::string to_ascii_html(std::string_view html);

}  // namespace sessiongate
