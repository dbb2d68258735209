#include <fcntl.h>
#include <fmt/core.h>
#include <soci/soci.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <iomanip>
#include <mutex>
#include <sstream>
#include <system_error>

#include "lib/base/text.h"
#include "module/clients/source_error.h"
#include "module/clients/sql/connection.h"

// Linked directly, because SOCI's loading of backends by name is not thread-safe. Their headers
// would include those of each client library.
extern "C" const soci::backend_factory* factory_sqlite3();
extern "C" const soci::backend_factory* factory_postgresql();

namespace sessiongate {
namespace {

std::string get_column_text(const soci::row& row, std::size_t column) {
  if (row.get_indicator(column) == soci::i_null) return {};
  switch (row.get_properties(column).get_data_type()) {
    case soci::dt_integer:
      return std::to_string(row.get<int>(column));
    case soci::dt_long_long:
      return std::to_string(row.get<long long>(column));
    case soci::dt_unsigned_long_long:
      return std::to_string(row.get<unsigned long long>(column));
    default:
      return row.get<std::string>(column);
  }
}

class SociConnection : public SqlConnection {
 public:
  SociConnection(const soci::backend_factory& backend, const std::string& parameters,
                 std::string label)
      : label_(std::move(label)) {
    translate_errors([&] { session_.open(backend, parameters); });
  }

  std::vector<SqlRow> select_rows(const std::string& sql, const SqlParameters& values) override {
    std::vector<SqlRow> rows;
    translate_errors([&] {
      soci::row row;
      soci::statement statement(session_);
      statement.exchange(soci::into(row));
      prepare_statement(statement, sql, values);
      for (bool has_row = statement.execute(true); has_row; has_row = statement.fetch()) {
        SqlRow& texts = rows.emplace_back();
        for (std::size_t column = 0; column < row.size(); ++column) {
          texts.push_back(get_column_text(row, column));
        }
      }
    });
    return rows;
  }

  std::int64_t execute_statement(const std::string& sql, const SqlParameters& values) override {
    std::int64_t matched_count = 0;
    translate_errors([&] {
      soci::statement statement(session_);
      prepare_statement(statement, sql, values);
      statement.execute(true);
      matched_count = statement.get_affected_rows();
    });
    return matched_count;
  }

 private:
  static void prepare_statement(soci::statement& statement, const std::string& sql,
                                const SqlParameters& values) {
    for (const auto& [name, value] : values) statement.exchange(soci::use(value, name));
    statement.alloc();
    statement.prepare(sql, soci::details::st_one_time_query);
    statement.define_and_bind();
  }

  template <typename Call>
  void translate_errors(Call call) {
    try {
      call();
    } catch (const soci::soci_error& error) {
      // what() would include the bound values, and so may PostgreSQL's DETAIL line.
      std::string message = error.get_error_message();
      message = message.substr(0, message.find("\nDETAIL"));
      std::ranges::replace(message, '\n', ' ');
      throw SourceDown(fmt::format("{}: {}", label_, trim(message)));
    } catch (const std::bad_cast&) {
      throw SourceDown(label_ + ": a column is neither text nor a whole number");
    }
  }

  std::string label_;
  soci::session session_;
};

// SQLite would create the file world-readable. If root creates it, it is chowned to the owner of
// its directory, which is the user that the gate runs as; SQLite then does the same for its
// journal.
void create_private_file(const std::filesystem::path& path) {
  // Closing a file releases all of the process's locks on it, so SQLite must not have opened it
  // yet.
  static std::mutex creation_mutex;
  const std::scoped_lock lock(creation_mutex);
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file >= 0) {
    struct stat directory_status{};
    if (geteuid() == 0 && stat(path.parent_path().c_str(), &directory_status) == 0) {
      std::ignore = fchown(file, directory_status.st_uid, directory_status.st_gid);
    }
    close(file);
  } else if (errno != EEXIST || eaccess(path.c_str(), R_OK | W_OK) != 0 ||
             eaccess(path.parent_path().c_str(), W_OK) != 0) {
    throw SourceDown(
        fmt::format("cannot write {}: {}; the file and its directory must belong to the user that "
                    "the gate runs as, or else set accounts.database to another path",
                    path.string(), std::generic_category().message(errno)));
  }
}

}  // namespace

std::unique_ptr<SqlConnection> connect_sqlite(const DatabaseSettings& settings) {
  if (!settings.read_only) create_private_file(settings.name);
  return std::make_unique<SociConnection>(
      *factory_sqlite3(),
      fmt::format(R"(db="{}" timeout={}{})", settings.name, settings.timeout.count(),
                  settings.read_only ? " readonly=1" : ""),
      settings.get_label());
}

std::unique_ptr<SqlConnection> connect_postgresql(const DatabaseSettings& settings) {
  // These timeouts only end a thread that TimeoutExecutor has abandoned.
  const std::string io_timeout = std::to_string(settings.timeout.count() + 1);
  std::ostringstream parameters;
  for (const auto& [name, value] :
       SqlParameters{{"host", settings.host},
                     {"port", std::to_string(settings.port)},
                     {"dbname", settings.name},
                     {"user", settings.user},
                     {"password", settings.password},
                     {"sslmode", settings.tls ? "verify-full" : "disable"},
                     {"sslrootcert", settings.ca_file},
                     {"client_encoding", "UTF8"},
                     {"application_name", "sessiongate"},
                     {"connect_timeout", io_timeout},
                     {"keepalives_idle", "60"},
                     {"tcp_user_timeout", io_timeout + "000"}}) {
    if (!value.empty()) parameters << name << '=' << std::quoted(value, '\'') << ' ';
  }
  return std::make_unique<SociConnection>(*factory_postgresql(), parameters.str(),
                                          settings.get_label());
}

}  // namespace sessiongate
