// SOCI's MySQL backend cannot require TLS or verify the server's name, and interpolates values into
// the statement. So this class uses the client library directly.

#include <fmt/core.h>
#include <mysql.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "module/clients/source_error.h"
#include "module/clients/sql/connection.h"

namespace sessiongate {
namespace {

using Statement = std::unique_ptr<MYSQL_STMT, decltype(&mysql_stmt_close)>;

struct PositionalQuery {
  std::string sql;
  std::vector<std::string> values;
};

// Replaces each :placeholder outside quotes with a question mark.
PositionalQuery to_positional_query(std::string_view sql, const SqlParameters& values) {
  constexpr std::string_view kNameLetters = "abcdefghijklmnopqrstuvwxyz_";
  PositionalQuery result;
  bool quoted = false;
  while (!sql.empty()) {
    const char next = sql.front();
    sql.remove_prefix(1);
    quoted = quoted != (next == '\'');
    const auto value =
        next == ':' && !quoted
            ? values.find(std::string(sql.substr(0, sql.find_first_not_of(kNameLetters))))
            : values.end();
    result.sql += value == values.end() ? next : '?';
    if (value == values.end()) continue;
    result.values.push_back(value->second);
    sql.remove_prefix(value->first.size());
  }
  return result;
}

MYSQL_BIND make_binding(std::string& text) {
  MYSQL_BIND bind{};
  bind.buffer_type = MYSQL_TYPE_STRING;
  bind.buffer = text.data();
  bind.buffer_length = text.size();
  return bind;
}

class MysqlConnection : public SqlConnection {
 public:
  explicit MysqlConnection(const DatabaseSettings& settings) : label_(settings.get_label()) {
    static std::once_flag init_flag;
    std::call_once(init_flag, [] { mysql_library_init(0, nullptr, nullptr); });
    mysql_.reset(mysql_init(nullptr));
    if (!mysql_) throw std::bad_alloc();

    // These timeouts only end a thread that TimeoutExecutor has abandoned.
    const auto io_timeout = static_cast<unsigned>(settings.timeout.count() + 1);
    set_option(MYSQL_OPT_CONNECT_TIMEOUT, &io_timeout);
    set_option(MYSQL_OPT_READ_TIMEOUT, &io_timeout);
    set_option(MYSQL_OPT_WRITE_TIMEOUT, &io_timeout);
    const bool socket = settings.host.starts_with('/');
    const unsigned protocol = socket ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP;
    set_option(MYSQL_OPT_PROTOCOL, &protocol);
    const unsigned send_local_files = 0;
    set_option(MYSQL_OPT_LOCAL_INFILE, &send_local_files);
    set_option(MYSQL_SET_CHARSET_NAME, "utf8mb4");
    const my_bool tls = settings.tls ? 1 : 0;
    set_option(MYSQL_OPT_SSL_ENFORCE, &tls);
    set_option(MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &tls);
    if (settings.tls) set_option(MYSQL_OPT_SSL_CA, settings.ca_file.c_str());

    if (mysql_real_connect(mysql_.get(), socket ? "localhost" : settings.host.c_str(),
                           settings.user.c_str(), settings.password.c_str(), settings.name.c_str(),
                           settings.port, socket ? settings.host.c_str() : nullptr,
                           CLIENT_FOUND_ROWS) == nullptr) {
      throw_error(mysql_error(mysql_.get()));
    }
  }

  std::vector<SqlRow> select_rows(const std::string& sql, const SqlParameters& values) override {
    const Statement statement = execute_prepared(sql, values);
    // A column bound without a buffer yields its length; it is then fetched into a buffer of that
    // size.
    std::vector<MYSQL_BIND> columns(mysql_stmt_field_count(statement.get()));
    for (MYSQL_BIND& column : columns) column.buffer_type = MYSQL_TYPE_STRING;
    std::vector<unsigned long> lengths(columns.size());
    for (std::size_t i = 0; i < columns.size(); ++i) columns[i].length = &lengths[i];
    require_success(mysql_stmt_bind_result(statement.get(), columns.data()) == 0, statement);

    std::vector<SqlRow> rows;
    for (int status = 0; (status = mysql_stmt_fetch(statement.get())) != MYSQL_NO_DATA;) {
      require_success(status == 0 || status == MYSQL_DATA_TRUNCATED, statement);
      SqlRow& row = rows.emplace_back();
      for (unsigned i = 0; i < columns.size(); ++i) {
        MYSQL_BIND column_binding =
            make_binding(row.emplace_back(std::exchange(lengths[i], 0), '\0'));
        if (row.back().empty()) continue;
        require_success(mysql_stmt_fetch_column(statement.get(), &column_binding, i, 0) == 0,
                        statement);
      }
    }
    return rows;
  }

  std::int64_t execute_statement(const std::string& sql, const SqlParameters& values) override {
    if (!values.empty()) {
      return static_cast<std::int64_t>(
          mysql_stmt_affected_rows(execute_prepared(sql, values).get()));
    }
    // Oracle's MySQL cannot prepare BEGIN.
    if (mysql_query(mysql_.get(), sql.c_str()) != 0) throw_error(mysql_error(mysql_.get()));
    return static_cast<std::int64_t>(mysql_affected_rows(mysql_.get()));
  }

 private:
  Statement execute_prepared(const std::string& sql, const SqlParameters& values) {
    PositionalQuery query = to_positional_query(sql, values);
    Statement statement(mysql_stmt_init(mysql_.get()), &mysql_stmt_close);
    if (!statement) throw std::bad_alloc();
    require_success(mysql_stmt_prepare(statement.get(), query.sql.data(), query.sql.size()) == 0,
                    statement);
    if (mysql_stmt_param_count(statement.get()) != query.values.size()) {
      throw_error("a query has a placeholder with no bound value");
    }
    std::vector<MYSQL_BIND> bindings(query.values.size());
    std::ranges::transform(query.values, bindings.begin(), make_binding);
    require_success(mysql_stmt_bind_param(statement.get(), bindings.data()) == 0 &&
                        mysql_stmt_execute(statement.get()) == 0,
                    statement);
    return statement;
  }

  void set_option(mysql_option option, const void* value) {
    if (mysql_options(mysql_.get(), option, value) != 0) throw_error(mysql_error(mysql_.get()));
  }

  void require_success(bool succeeded, const Statement& statement) const {
    if (!succeeded) throw_error(mysql_stmt_error(statement.get()));
  }

  [[noreturn]] void throw_error(std::string_view cause) const {
    throw SourceDown(fmt::format("{}: {}", label_, cause));
  }

  std::string label_;
  std::unique_ptr<MYSQL, decltype(&mysql_close)> mysql_{nullptr, &mysql_close};
};

}  // namespace

std::unique_ptr<SqlConnection> connect_mysql(const DatabaseSettings& settings) {
  return std::make_unique<MysqlConnection>(settings);
}

}  // namespace sessiongate
