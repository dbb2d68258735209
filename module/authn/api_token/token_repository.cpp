#include "module/authn/api_token/token_repository.h"

#include <fmt/core.h>

#include <boost/algorithm/hex.hpp>

#include "lib/base/text.h"
#include "module/accounts/storage/user_table.h"

namespace sessiongate {
namespace {

constexpr std::size_t kIdLength = 16;
constexpr std::size_t kMaxLabelBytes = 200;

std::string format_hash_column(std::string_view token) {
  return boost::algorithm::hex_lower(hash_token(token));
}

template <typename T>
std::optional<T> take_first(std::vector<T> items) {
  if (items.empty()) return std::nullopt;
  return std::move(items.front());
}

}  // namespace

std::variant<std::string, Refused> TokenRepository::create(const Identity& user,
                                                           const TokenRequest& request) {
  if (request.label.size() > kMaxLabelBytes || !is_printable_utf8(request.label)) {
    return Refused{fmt::format("the label must be one line of at most {} bytes", kMaxLabelBytes)};
  }
  const std::string token = generate_api_token(keys_);
  const std::string hash = format_hash_column(token);
  const StoredTime now = get_current_stored_time();
  std::variant<std::string, Refused> result = token;
  database_.run_transaction([&](SqlConnection& connection) {
    const std::optional<UserRecord> owner = UserTable(connection).find_exact_user(user.user);
    if (!owner || owner->disabled || owner->identity.source != user.source) {
      result = Refused{"the user was disabled or removed"};
      return;
    }
    connection.execute_statement(
        "DELETE FROM sessiongate_tokens WHERE name = :name AND expires > 0 AND expires <= :now",
        {{"name", user.user}, {"now", format_time_column(now)}});
    if (connection
            .select_rows(
                "SELECT id FROM sessiongate_tokens WHERE name = :name AND source = :source",
                {{"name", user.user}, {"source", user.source}})
            .size() >= kMaxTokensPerUser) {
      result =
          Refused{fmt::format("a user may have {} tokens; revoke one first", kMaxTokensPerUser)};
      return;
    }
    // `now` is rounded down, and the token's lifetime must not be shorter than requested.
    const StoredTime expires =
        request.lifetime ? now + *request.lifetime + std::chrono::seconds(1) : StoredTime();
    connection.execute_statement(
        "INSERT INTO sessiongate_tokens (id, token_hash, name, source, app, label, second_factor, "
        "created, expires) VALUES (:id, :token_hash, :name, :source, :app, :label, "
        ":second_factor, :created, :expires)",
        {{"id", hash.substr(0, kIdLength)},
         {"token_hash", hash},
         {"name", user.user},
         {"source", user.source},
         {"app", request.app},
         {"label", request.label},
         {"second_factor", request.second_factor ? "1" : "0"},
         {"created", format_time_column(now)},
         {"expires", format_time_column(expires)}});
  });
  return result;
}

std::vector<TokenRecord> TokenRepository::select_tokens(std::string_view condition,
                                                        const SqlParameters& values) {
  std::vector<TokenRecord> tokens;
  for (const SqlRow& row : database_.select_rows(
           fmt::format("SELECT id, name, source, app, label, second_factor, created, expires "
                       "FROM sessiongate_tokens {} ORDER BY created, id",
                       condition),
           values)) {
    const StoredTime expires = parse_time_column(row.at(7));
    tokens.push_back({row.at(0), row.at(1), row.at(2), row.at(3), row.at(4), row.at(5) != "0",
                      parse_time_column(row.at(6)),
                      expires == StoredTime() ? std::nullopt : std::optional(expires)});
  }
  return tokens;
}

std::vector<TokenRecord> TokenRepository::list_by_user(const Identity& user) {
  return select_tokens("WHERE name = :name AND source = :source",
                       {{"name", user.user}, {"source", user.source}});
}

std::vector<TokenRecord> TokenRepository::list_all() { return select_tokens("", {}); }

std::optional<TokenRecord> TokenRepository::find_by_token(std::string_view token) {
  const std::string hash = format_hash_column(token);
  return take_first(select_tokens("WHERE id = :id AND token_hash = :token_hash",
                                  {{"id", hash.substr(0, kIdLength)}, {"token_hash", hash}}));
}

std::optional<TokenRecord> TokenRepository::find_by_id(std::string_view id) {
  if (id.size() != kIdLength || !is_printable_utf8(id)) return std::nullopt;
  return take_first(select_tokens("WHERE id = :id", {{"id", std::string(id)}}));
}

void TokenRepository::revoke(const TokenRecord& token) {
  database_.execute_statement("DELETE FROM sessiongate_tokens WHERE id = :id", {{"id", token.id}});
}

}  // namespace sessiongate
