#include "tests/support/gate.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <stdexcept>

#include "lib/base/text.h"
#include "tests/support/failure.h"
#include "tests/support/fastcgi.h"
#include "tests/support/http.h"

namespace sessiongate::test {
namespace {

constexpr const char* kConfig = R"(listen = ["{unix}", "{tcp}"]
key_file = "sessiongate.key"
{top}
[store]
servers = ["{servers}"]
timeout = "{store_timeout}"
{store}
[session]
{session}
[cookie]
{cookie}
[accounts]
{accounts}
[[users]]
type = "htpasswd"
file = "users.htpasswd"
group_file = "groups"
[app.wiki]
allow = ["*"]
[app.staff]
allow = ["@staff"]
{tables}
)";

std::shared_ptr<TempDir> create_gate_directory() {
  auto directory = std::make_shared<TempDir>();
  run_process_checked({get_build_path("bin/sessiongate"), "init", directory->get_path()});
  directory->write("users.htpasswd", make_htpasswd_line("ann") + make_htpasswd_line("bob") +
                                         make_htpasswd_line("cy"));
  directory->write("groups", "staff: ann cy\nops: ann\n");
  return directory;
}

}  // namespace

Gate::Gate(GateConfig config) : Gate(std::move(config), create_gate_directory()) {
  if (config_.fixed_key) directory_->write("sessiongate.key", make_fixed_key_file(), 0600);
}

Gate::Gate(GateConfig config, std::shared_ptr<TempDir> directory)
    : directory_(std::move(directory)),
      socket_path_(directory_->get_path(fmt::format("gate-{}.sock", port_))),
      config_path_(directory_->get_path(fmt::format("gate-{}.toml", port_))) {
  configure(std::move(config));
}

Gate::~Gate() { print_log_on_failure("the gate's log", get_log()); }

std::unique_ptr<Gate> Gate::start_peer() const {
  std::unique_ptr<Gate> peer(new Gate(config_, directory_));
  peer->start();
  return peer;
}

void Gate::start() {
  previous_log_ = get_log();
  process_.reset();
  process_ = std::make_unique<Process>(make_command_line({"serve"}));
  process_->wait_until_ready([this] {
    return accepts_connections(get_unix_address()) && accepts_connections(get_tcp_address());
  });
  // A web server started as root switches to another user.
  check_syscall(chmod(socket_path_.c_str(), 0666), "chmod");
}

Process& Gate::get_process() {
  if (!process_) throw std::logic_error("this gate was never started");
  return *process_;
}

void Gate::configure(GateConfig config) {
  if (config.servers.empty()) throw std::logic_error("a test's gate needs a memcached of its own");
  config_ = std::move(config);
  using fmt::arg;
  directory_->write(
      config_path_.substr(directory_->get_path().size() + 1),
      fmt::format(kConfig, arg("unix", get_unix_address()), arg("tcp", get_tcp_address()),
                  arg("servers", join(config_.servers, "\", \"")), arg("top", config_.top),
                  arg("store", config_.store), arg("store_timeout", config_.store_timeout),
                  arg("session", config_.session), arg("cookie", config_.cookie),
                  arg("accounts", config_.accounts), arg("tables", config_.tables)));
}

void Gate::reload(GateConfig config) {
  configure(std::move(config));
  const std::size_t log_offset = get_log().size();
  get_process().signal(SIGHUP);
  get_process().wait_until_ready(
      [&] { return contains(get_log().substr(log_offset), "reloaded"); });
}

std::string Gate::get_log() const {
  return previous_log_ + (process_ ? process_->get_stdout() + process_->get_stderr() : "");
}

ProcessResult Gate::run_command(const CommandLine& arguments, const std::string& input) const {
  return run_process(make_command_line(arguments), {.input = input});
}

std::string Gate::run_command_checked(const CommandLine& arguments, const std::string& input) {
  return run_process_checked(make_command_line(arguments), {.input = input});
}

void Gate::add_account(const std::string& name, const CommandLine& options) {
  run_command_checked(CommandLine{"user", "add", name, "--password-stdin"} + options, kPassword);
}

std::vector<std::string> Gate::add_numbered_users(std::size_t count) {
  std::vector<std::string> users;
  std::string file = read_file(directory_->get_path("users.htpasswd"));
  while (users.size() < count)
    file += make_htpasswd_line(users.emplace_back(make_user_name(users.size())));
  directory_->write("users.htpasswd", file);
  return users;
}

std::string Gate::create_session(const std::string& user) { return create_sessions({user}).at(0); }

std::vector<std::string> Gate::create_sessions(const std::vector<std::string>& users) {
  return split_lines(run_command_checked(CommandLine{"session", "create"} + users));
}

Response Gate::authorize(const std::string& app, const std::string& cookie) const {
  return send_fastcgi(fastcgi::encode_request(fastcgi::make_authz_parameters(app, cookie)));
}

Response Gate::post(const std::string& page, const Fields& form, const std::string& cookie) const {
  return send_fastcgi(
      fastcgi::encode_request(fastcgi::make_post_parameters(page, cookie), form_encode(form)));
}

Response Gate::send_fastcgi(const std::string& request) const {
  Connection connection(get_unix_address());
  connection.send(request);
  return fastcgi::read_response(connection);
}

CommandLine Gate::make_command_line(const CommandLine& arguments) const {
  return CommandLine{get_build_path("bin/sessiongate"), "-c", config_path_} + arguments;
}

std::string make_fixed_key_file() {
  return replace_all("sessiongate-keys 1\nlasting SECRET\nkey 1 SECRET\nseal-with 1\n", "SECRET",
                     std::string(43, 'A'));
}

std::string make_user_name(std::size_t number) { return fmt::format("user{}", number); }

std::string make_htpasswd_line(const std::string& user) {
  return user + ":{SHA}mN7MYuzjmaIu0w1JDvMzvn/ec4U=\n";
}

}  // namespace sessiongate::test
