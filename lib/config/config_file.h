#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sessiongate {

class ConfigFile;

// One table of a config file. A getter returns std::nullopt for an absent key. For a value of the
// wrong type it also records a validation error, so that all errors are reported together.
class ConfigTable {
 public:
  [[nodiscard]] bool has_key(std::string_view key) const;
  [[nodiscard]] std::vector<std::string> get_keys() const;

  [[nodiscard]] std::optional<std::string> get_string(std::string_view key) const;
  // Like get_string(), but an absent key is an error, whose message shows `example`.
  [[nodiscard]] std::string get_required_string(std::string_view key,
                                                std::string_view example) const;
  // A single string counts as a list of one.
  [[nodiscard]] std::optional<std::vector<std::string>> get_string_list(std::string_view key) const;
  [[nodiscard]] std::optional<bool> get_bool(std::string_view key) const;
  [[nodiscard]] std::optional<std::int64_t> get_integer(std::string_view key,
                                                        std::int64_t min_value,
                                                        std::int64_t max_value) const;
  [[nodiscard]] std::optional<std::chrono::seconds> get_duration(std::string_view key) const;
  // Returns an absolute path. A relative one is resolved against the config file's directory.
  [[nodiscard]] std::optional<std::string> get_path(std::string_view key) const;
  // The value of `key`, or the first line of the file that `key`_file names.
  [[nodiscard]] std::optional<std::string> get_secret(std::string_view key) const;

  // An absent table reads as an empty one.
  [[nodiscard]] ConfigTable get_table(std::string_view key) const;
  [[nodiscard]] std::vector<ConfigTable> get_table_array(std::string_view key) const;

  // Records "FILE:LINE: table.key `message`". `message` states the error and its remedy.
  void add_error(std::string_view key, std::string_view message) const;

  [[nodiscard]] std::string resolve_path(std::string_view relative_path) const;

 private:
  friend class ConfigFile;
  struct Document;
  struct Node;
  explicit ConfigTable(Node& node) : node_(&node) {}

  Node* node_;  // Owned by the ConfigFile.
};

// A parsed TOML file, and the validation errors recorded while its tables were read.
class ConfigFile {
 public:
  // Throws ConfigError when the file cannot be read or is not TOML.
  explicit ConfigFile(const std::string& path);
  ~ConfigFile();

  [[nodiscard]] ConfigTable get_root();

  // Records an error for each key that no getter has read, in the tables that were opened.
  void reject_unknown_keys();
  // Likewise, for `table` only.
  void reject_unknown_keys(const ConfigTable& table);

  // Throws ConfigError with all recorded errors in line order, if there are any.
  void throw_if_errors() const;

 private:
  std::unique_ptr<ConfigTable::Document> document_;
};

// "90s", "20m", "12h" or "30d", from one second to ten years.
[[nodiscard]] std::optional<std::chrono::seconds> parse_duration(std::string_view text);
[[nodiscard]] std::string format_duration(std::chrono::seconds duration);

}  // namespace sessiongate
