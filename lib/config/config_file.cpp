#include "lib/config/config_file.h"

#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <list>
#include <set>

#include "lib/base/text.h"
#include "lib/base/text_file.h"
#include "sessiongate/options.h"

namespace sessiongate {

struct ConfigTable::Node {
  Document& document;
  const toml::table& toml_table;
  std::string prefix;  // "app.wiki."
  std::set<std::string, std::less<>> known_keys;

  const toml::node* find(std::string_view key) {
    known_keys.emplace(key);
    return toml_table.get(key);
  }
};

struct ConfigTable::Document {
  std::string file_path;
  toml::table root;
  std::list<Node> nodes;
  std::list<toml::table> absent_tables;
  std::set<std::pair<std::size_t, std::string>> errors;  // By line.

  // Opening a table twice returns the same node, so that known_keys covers both readers.
  ConfigTable open_table(const toml::table* toml_table, std::string prefix) {
    for (Node& node : nodes) {
      if (&node.toml_table == toml_table) return ConfigTable(node);
    }
    if (toml_table == nullptr) toml_table = &absent_tables.emplace_back();
    return ConfigTable(nodes.emplace_back(Node{*this, *toml_table, std::move(prefix), {}}));
  }
};

namespace {

struct Unit {
  char letter;
  std::int64_t seconds;
};
constexpr std::array<Unit, 4> kUnits = {{{'d', 86400}, {'h', 3600}, {'m', 60}, {'s', 1}}};
constexpr std::int64_t kMaxDurationSeconds = std::int64_t{3650} * 86400;

}  // namespace

bool ConfigTable::has_key(std::string_view key) const { return node_->toml_table.contains(key); }

std::vector<std::string> ConfigTable::get_keys() const {
  std::vector<std::string> names;
  for (const auto& [key, value] : node_->toml_table) names.emplace_back(key.str());
  return names;
}

std::optional<std::string> ConfigTable::get_string(std::string_view key) const {
  const toml::node* value = node_->find(key);
  if (value == nullptr) return std::nullopt;
  if (!value->is_string()) add_error(key, "must be text; put it in quotes");
  return value->value_exact<std::string>();
}

std::string ConfigTable::get_required_string(std::string_view key, std::string_view example) const {
  const std::string example_line = std::string(key) + " = \"" + std::string(example) + '"';
  const std::optional<std::string> value = get_string(key);
  if (!has_key(key)) add_error(key, "is missing; add a line such as " + example_line);
  if (value && value->empty()) add_error(key, "is empty; write something like " + example_line);
  return value.value_or("");
}

std::optional<std::vector<std::string>> ConfigTable::get_string_list(std::string_view key) const {
  const toml::node* value = node_->find(key);
  if (value == nullptr) return std::nullopt;
  if (const auto* single = value->as_string()) return std::vector{single->get()};
  const toml::array* array = value->as_array();
  if (array == nullptr || !(array->empty() || array->is_homogeneous(toml::node_type::string))) {
    add_error(key, R"(must be a list of text, such as ["a", "b"])");
    return std::nullopt;
  }
  std::vector<std::string> strings;
  for (const toml::node& item : *array) strings.push_back(item.as_string()->get());
  return strings;
}

std::optional<bool> ConfigTable::get_bool(std::string_view key) const {
  const toml::node* value = node_->find(key);
  if (value == nullptr) return std::nullopt;
  if (!value->is_boolean()) add_error(key, "must be true or false, without quotes");
  return value->value_exact<bool>();
}

std::optional<std::int64_t> ConfigTable::get_integer(std::string_view key, std::int64_t min_value,
                                                     std::int64_t max_value) const {
  const toml::node* value = node_->find(key);
  if (value == nullptr) return std::nullopt;
  const auto integer = value->value_exact<std::int64_t>();
  if (integer && *integer >= min_value && *integer <= max_value) return integer;
  add_error(key, "must be a whole number from " + std::to_string(min_value) + " to " +
                     std::to_string(max_value) + ", without quotes");
  return std::nullopt;
}

std::optional<std::chrono::seconds> ConfigTable::get_duration(std::string_view key) const {
  const toml::node* value = node_->find(key);
  if (value == nullptr) return std::nullopt;
  const auto parsed = parse_duration(value->value_exact<std::string>().value_or(""));
  if (!parsed) {
    add_error(key, R"(must be a whole number above 0 with a unit (s, m, h or d), such as "20m")");
  }
  return parsed;
}

std::optional<std::string> ConfigTable::get_path(std::string_view key) const {
  const std::optional<std::string> value = get_string(key);
  if (!value) return std::nullopt;
  return resolve_path(*value);
}

std::optional<std::string> ConfigTable::get_secret(std::string_view key) const {
  const std::string file_key = std::string(key) + "_file";
  std::optional<std::string> value = get_string(key);
  const std::optional<std::string> file = get_path(file_key);
  if (!file) return value;
  if (value) add_error(key, "and " + file_key + " are both set; keep one");
  try {
    const std::string content = read_text_file(*file);
    return content.substr(0, content.find_first_of("\r\n"));
  } catch (const ConfigError& error) {
    add_error(file_key, std::string("is unusable: ") + error.what());
    return std::nullopt;
  }
}

ConfigTable ConfigTable::get_table(std::string_view key) const {
  const toml::node* value = node_->find(key);
  const std::string name = node_->prefix + std::string(key);
  if (value != nullptr && !value->is_table()) {
    add_error(key, "must be a section; start it with the line [" + name + "]");
  }
  return node_->document.open_table(value == nullptr ? nullptr : value->as_table(), name + '.');
}

std::vector<ConfigTable> ConfigTable::get_table_array(std::string_view key) const {
  const toml::node* value = node_->find(key);
  if (value == nullptr) return {};
  const std::string name = node_->prefix + std::string(key);
  if (!value->is_array_of_tables()) {
    add_error(key, "must be a list of sections; start each with the line [[" + name + "]]");
    return {};
  }
  std::vector<ConfigTable> elements;
  for (const toml::node& item : *value->as_array()) {
    elements.push_back(node_->document.open_table(item.as_table(), name + '.'));
  }
  return elements;
}

void ConfigTable::add_error(std::string_view key, std::string_view message) const {
  const toml::node* value = node_->toml_table.get(key);
  const std::size_t line = (value == nullptr ? node_->toml_table : *value).source().begin.line;
  node_->document.errors.emplace(std::max<std::size_t>(line, 1),
                                 node_->prefix + std::string(key) + ' ' + std::string(message));
}

std::string ConfigTable::resolve_path(std::string_view relative_path) const {
  const std::filesystem::path file = std::filesystem::absolute(node_->document.file_path);
  return (file.parent_path() / relative_path).lexically_normal();
}

ConfigFile::ConfigFile(const std::string& path)
    : document_(std::make_unique<ConfigTable::Document>()) {
  document_->file_path = path;
  try {
    document_->root = toml::parse(read_text_file(path));
  } catch (const toml::parse_error& error) {
    throw ConfigError(path + ':' + std::to_string(error.source().begin.line) + ": " +
                      std::string(error.description()) +
                      "; the file must be TOML in UTF-8, with text in straight quotes");
  }
}

ConfigFile::~ConfigFile() = default;

ConfigTable ConfigFile::get_root() { return document_->open_table(&document_->root, ""); }

void ConfigFile::reject_unknown_keys() {
  for (ConfigTable::Node& node : document_->nodes) reject_unknown_keys(ConfigTable(node));
}

void ConfigFile::reject_unknown_keys(const ConfigTable& table) {
  const auto& known = table.node_->known_keys;
  for (const std::string& key : table.get_keys()) {
    if (known.contains(key)) continue;
    table.add_error(key, "is not a setting; remove it, move it to its section, or use one of: " +
                             join({known.begin(), known.end()}, ", "));
  }
}

void ConfigFile::throw_if_errors() const {
  std::vector<std::string> lines;
  for (const auto& [line, message] : document_->errors) {
    lines.push_back(document_->file_path + ':' + std::to_string(line) + ": " + message);
  }
  if (!lines.empty()) throw ConfigError(join(lines, "\n"));
}

std::optional<std::chrono::seconds> parse_duration(std::string_view text) {
  std::int64_t count = 0;
  const char* rest = std::from_chars(text.data(), text.data() + text.size(), count).ptr;
  const std::string_view letter = trim(text.substr(rest - text.data()));
  for (const Unit& unit : kUnits) {
    if (letter == std::string_view(&unit.letter, 1) && count > 0 &&
        count <= kMaxDurationSeconds / unit.seconds) {
      return std::chrono::seconds(count * unit.seconds);
    }
  }
  return std::nullopt;
}

std::string format_duration(std::chrono::seconds duration) {
  const Unit& unit = *std::ranges::find_if(
      kUnits, [&](const Unit& candidate) { return duration.count() % candidate.seconds == 0; });
  return std::to_string(duration.count() / unit.seconds) + unit.letter;
}

}  // namespace sessiongate
