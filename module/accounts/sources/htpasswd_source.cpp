#include "module/accounts/sources/htpasswd_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <ranges>
#include <set>
#include <unordered_map>

#include "lib/base/text.h"
#include "lib/base/user_name.h"
#include "lib/session/identity.h"
#include "module/accounts/sources/watched_file.h"
#include "module/authn/password/password_hash.h"

namespace sessiongate {
namespace {

class ErrorList {
 public:
  void add(const std::string& path, std::size_t line, std::string_view message) {
    constexpr std::size_t kMaxMessages = 50;
    if (messages.size() < kMaxMessages)
      messages.push_back(fmt::format("{}:{}: {}", path, line, message));
  }

  std::vector<std::string> messages;
};

// Calls `callback(line_number, line)` for each line that is neither blank nor a comment. A trailing
// backslash continues a line.
template <typename Callback>
void for_each_line(std::string_view text, Callback callback) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";  // From a concatenated file.
  for (std::size_t line_count = 0; !text.empty();) {
    const std::size_t line_number = ++line_count;
    if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
    std::string line(trim(take_until(text, '\n')));
    if (line.empty() || line.front() == '#') continue;
    for (; line.ends_with('\\') && !text.empty(); ++line_count) {
      line.back() = ' ';
      line += trim(take_until(text, '\n'));
    }
    callback(line_number, line);
  }
}

class PasswordFile {
 public:
  struct Entry {
    std::string user;
    std::string hash;
  };

  PasswordFile() = default;
  PasswordFile(const std::string& path, std::string_view text) {
    for_each_line(text, [&](std::size_t line_number, std::string_view line) {
      if (const auto error = parse_line(line)) errors.add(path, line_number, *error);
    });
  }

  // If the file has both "ann" and "Ann", `name` must match one exactly.
  [[nodiscard]] const Entry* find(std::string_view name) const {
    const auto same_key = by_key_.find(make_username_key(name));
    if (same_key == by_key_.end()) return nullptr;
    if (same_key->second.size() == 1) return &same_key->second.front();
    const auto exact = std::ranges::find(same_key->second, trim(name), &Entry::user);
    return exact == same_key->second.end() ? nullptr : &*exact;
  }

  [[nodiscard]] bool empty() const { return by_key_.empty(); }

  std::map<std::string, std::string> hash_by_class;
  ErrorList errors;

 private:
  std::optional<std::string> parse_line(std::string_view line) {
    if (line.find(':') == std::string_view::npos) return "expected NAME:HASH; the line is ignored";
    const std::string user(trim(take_until(line, ':')));
    std::string_view rest = trim(take_until(line, ':'));  // A comment may follow.
    const std::string_view hash = rest.starts_with("{PLAIN}") ? rest : trim(take_until(rest, ' '));
    const std::string key = make_username_key(user);
    if (key.empty()) return "the name is empty, too long or not UTF-8; the line is ignored";

    std::vector<Entry>& same_key = by_key_[key];
    if (std::ranges::count(same_key, user, &Entry::user) > 0) {
      return fmt::format("{:?} is listed again; only the first line counts", user);
    }
    same_key.push_back({user, std::string(hash)});
    if (const auto error = validate_identity({.user = user})) {
      return fmt::format("{:?} cannot log in: {}", user, *error);
    }
    if (const std::string cost_class = get_hash_class(hash); !cost_class.empty()) {
      hash_by_class.try_emplace(cost_class, hash);
    } else if (!is_locked(hash)) {
      return fmt::format(
          "{:?} cannot log in: the password is stored as {}; set it with htpasswd -B", user,
          describe_format(hash));
    }
    return std::nullopt;
  }

  std::unordered_map<std::string, std::vector<Entry>> by_key_;
};

// Members are separated by spaces or commas. A name that contains either is quoted.
std::string_view parse_next_member(std::string_view& members) {
  constexpr std::string_view kSeparators = " \t,";
  members.remove_prefix(std::min(members.find_first_not_of(kSeparators), members.size()));
  if (members.starts_with('"') || members.starts_with('\'')) {
    const char quote = members.front();
    members.remove_prefix(1);
    return take_until(members, quote);
  }
  const std::size_t end = members.find_first_of(kSeparators);
  return take_until(members, end == std::string_view::npos ? ' ' : members[end]);
}

class GroupFile {
 public:
  struct Member {
    std::string name;                      // In NFC.
    std::vector<std::string> groups = {};  // May have duplicates.
    bool is_on_malformed_line = false;
  };

  GroupFile() = default;
  GroupFile(const std::string& path, std::string_view text) {
    for_each_line(text, [&](std::size_t line_number, std::string_view line) {
      if (const auto error = parse_line(line)) errors.add(path, line_number, *error);
    });
  }

  std::unordered_map<std::string, std::vector<Member>> members_by_key;
  std::set<std::string> group_names;
  ErrorList errors;

 private:
  Member& find_or_add_member(const std::string& name) {
    std::vector<Member>& same_key = members_by_key[make_username_key(name)];
    const auto member = std::ranges::find(same_key, name, &Member::name);
    return member != same_key.end() ? *member : same_key.emplace_back(name);
  }

  std::optional<std::string> parse_line(std::string_view line) {
    const std::string group = line.contains(':') ? normalize_nfc(trim(take_until(line, ':'))) : "";
    while (!line.empty() && !trim(line).starts_with('#')) {
      const std::string_view name = parse_next_member(line);
      if (name.empty()) continue;
      Member& member = find_or_add_member(normalize_nfc(name));
      if (group.empty()) {
        member.is_on_malformed_line = true;
      } else {
        member.groups.push_back(group);
      }
    }
    if (group.empty()) {
      return "expected GROUP: NAME NAME ...; every deny rule that names a group applies to the "
             "users on this line";
    }
    group_names.insert(group);
    // Omitting the group instead would let its members bypass a rule that denies it.
    if (const auto error =
            validate_identity({.user = "member", .groups = {encode_group_name(group)}})) {
      return fmt::format("the members of {:?} cannot log in: {}", group, *error);
    }
    return std::nullopt;
  }
};

class HtpasswdSource : public Source {
 public:
  explicit HtpasswdSource(const ConfigTable& section)
      : password_file_(
            section.resolve_path(section.get_required_string("file", "users.htpasswd"))) {
    if (const auto path = section.get_path("group_file")) group_file_.emplace(*path);
  }

  std::optional<SourceUser> find_user(std::string_view name) override {
    const auto lock = lock_and_reload();
    const PasswordFile::Entry* entry = passwords_.find(name);
    if (entry == nullptr) return std::nullopt;
    SourceUser user{{.user = entry->user}, entry->hash, is_locked(entry->hash)};
    add_groups(user.identity);
    return user;
  }

  [[nodiscard]] bool is_remote() const override { return false; }

  std::vector<std::string> get_sample_hashes() override {
    const std::scoped_lock lock(mutex_);
    std::vector<std::string> hashes;
    for (const auto& [cost_class, hash] : passwords_.hash_by_class) hashes.push_back(hash);
    return hashes;
  }

  bool has_any_user() override {
    const auto lock = lock_and_reload();
    return !passwords_.empty();
  }

  std::vector<std::string> list_groups() override {
    const auto lock = lock_and_reload();
    return {groups_.group_names.begin(), groups_.group_names.end()};
  }

  std::vector<std::string> check_health() override {
    const auto lock = lock_and_reload();
    std::vector<std::string> messages = passwords_.errors.messages;
    std::ranges::copy(groups_.errors.messages, std::back_inserter(messages));
    if (!group_file_) return messages;
    for (const GroupFile::Member& member :
         groups_.members_by_key | std::views::values | std::views::join) {
      const PasswordFile::Entry* entry = passwords_.find(member.name);
      if (entry == nullptr || normalize_nfc(entry->user) == member.name || member.groups.empty())
        continue;
      messages.push_back(
          fmt::format("{}: {:?} of group {:?} counts only for deny rules; spell it {:?}",
                      group_file_->get_path(), member.name, member.groups.front(), entry->user));
    }
    return messages;
  }

 private:
  // A member in another spelling may be a typo, or a different user who has been removed from the
  // password file. So its groups match deny rules, and grant nothing.
  void add_groups(Identity& identity) const {
    const auto same_key = groups_.members_by_key.find(make_username_key(identity.user));
    if (same_key == groups_.members_by_key.end()) return;
    std::vector<std::string> deny_only_groups;
    for (const GroupFile::Member& member : same_key->second) {
      if (member.name == normalize_nfc(identity.user)) {
        std::set<std::string_view> seen;
        std::ranges::copy_if(member.groups, std::back_inserter(identity.groups),
                             [&](const std::string& group) { return seen.insert(group).second; });
      } else if (const PasswordFile::Entry* entry = passwords_.find(member.name);
                 entry == nullptr || entry->user == identity.user) {
        deny_only_groups.append_range(member.groups);
      } else {
        continue;
      }
      if (member.is_on_malformed_line) mark_groups_incomplete(identity);
    }
    set_deny_only_groups(identity, deny_only_groups);
  }

  std::unique_lock<std::mutex> lock_and_reload() {
    std::unique_lock lock(mutex_);
    if (const auto text = password_file_.read_if_changed()) {
      passwords_ = PasswordFile(password_file_.get_path(), *text);
    }
    if (!group_file_) return lock;
    if (const auto text = group_file_->read_if_changed()) {
      groups_ = GroupFile(group_file_->get_path(), *text);
    }
    return lock;
  }

  std::mutex mutex_;
  WatchedFile password_file_;
  std::optional<WatchedFile> group_file_;
  PasswordFile passwords_;
  GroupFile groups_;
};

}  // namespace

std::unique_ptr<Source> make_htpasswd_source(const ConfigTable& section) {
  return std::make_unique<HtpasswdSource>(section);
}

}  // namespace sessiongate
