// A libfcgi handler with its own users and its own login form, under /club/. Its sessions are valid
// for every app behind the gate, so its usernames must identify the same users there.
//
//   own_login CONFIG SOCKET PASSWORDS
//
// `htpasswd -B` writes the PASSWORDS file. A production handler must also rate-limit logins.

#include <crypt.h>
#include <sessiongate/fcgi.h>

#include <cstdio>
#include <fstream>
#include <map>
#include <string>
#include <variant>

namespace sg = sessiongate;

namespace {

using Hashes = std::map<std::string, std::string>;

// With no action, the form is posted to the page's own URL, whose query holds `next`.
constexpr const char* kLoginForm = R"(<form method="post">
<label>Name <input name="username" autocomplete="username"></label>
<label>Password <input name="password" type="password" autocomplete="current-password"></label>
<button>Log in</button></form>)";

constexpr const char* kHomePage = R"(<p>Welcome to the club.</p>
<form method="post" action="/club/logout"><button>Log out</button></form>)";

Hashes read_hashes(const std::string& path) {
  Hashes hashes;
  std::ifstream file(path);
  for (std::string user, hash; std::getline(file >> std::ws, user, ':') >> hash;) {
    hashes[user] = hash;
  }
  if (hashes.empty()) throw std::invalid_argument(path + " is unreadable or has no users");
  return hashes;
}

bool password_is_right(const Hashes& hashes, const std::string& user, const std::string& password) {
  const auto entry = hashes.find(user);
  // Compute a hash for an unknown name too, to prevent username enumeration by timing.
  const std::string& hash = (entry == hashes.end() ? hashes.begin() : entry)->second;
  crypt_data scratch{};
  const char* typed = crypt_rn(password.c_str(), hash.c_str(), &scratch, sizeof scratch);
  return entry != hashes.end() && typed != nullptr && hash == typed;
}

sg::Response page(int status, const std::string& html) {
  return {status,
          {{"Content-Type", "text/html; charset=utf-8"},
           {"Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'"},
           {"Cache-Control", "no-store"}},
          "<!doctype html><title>The club</title>" + html};
}

sg::Response redirect(const std::string& address, const std::string& set_cookie) {
  return {303, {{"Location", address}, {"Set-Cookie", set_cookie}}};
}

std::string read_form(FCGX_Request& call) {
  std::string form(4096, '\0');
  form.resize(FCGX_GetStr(form.data(), static_cast<int>(form.size()), call.in));
  return form;
}

sg::Response log_in(const sg::Store& store, const Hashes& hashes, const sg::Request& request,
                    const std::string& form) {
  const std::string user = sg::form_field(form, "username");
  if (!password_is_right(hashes, user, sg::form_field(form, "password"))) {
    return page(401, std::string("<p>Wrong name or password.</p>") + kLoginForm);
  }
  const auto outcome = store.log_in(request, {user, {"club"}});
  if (const auto* login = std::get_if<sg::LoggedIn>(&outcome)) {
    const std::string next = sg::query_field(request, "next");
    return redirect(sg::safe_return_address(request, next, "/club/"), login->set_cookie);
  }
  return std::holds_alternative<sg::Refused>(outcome) ? page(403, "This login was refused.")
                                                      : page(503, "Try again in a moment.");
}

sg::Response log_out(const sg::Store& store, const sg::Request& request) {
  const auto outcome = store.log_out(request);
  if (const auto* done = std::get_if<sg::LoggedOut>(&outcome)) {
    return redirect("/club/login", done->set_cookie);
  }
  if (const auto* unconfirmed = std::get_if<sg::LogoutUnconfirmed>(&outcome)) {
    sg::Response warning = page(503, "The logout is unconfirmed. Reload this page to try again.");
    warning.headers.emplace_back("Set-Cookie", unconfirmed->set_cookie);
    return warning;
  }
  return page(403, "Another site sent this request.");
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("usage: own_login CONFIG SOCKET PASSWORDS");
  const auto store = sg::Store::open(argv[1]);
  const sg::Guard guard(store, sg::AccessRule{{"@club", "@staff"}}, sg::GuardPages{"/club/login"});
  const Hashes hashes = read_hashes(argv[3]);

  FCGX_Init();
  FCGX_Request call;
  FCGX_InitRequest(&call, FCGX_OpenSocket(argv[2], 128), 0);
  while (FCGX_Accept_r(&call) == 0) {
    const sg::Request request = sg::fcgi::request_of(call);
    const std::string_view path = request.target.substr(0, request.target.find('?'));
    const bool posted = request.method == "POST";
    if (path == "/club/login") {
      sg::fcgi::send(
          call, posted ? log_in(store, hashes, request, read_form(call)) : page(200, kLoginForm));
    } else if (path == "/club/logout" && posted) {
      sg::fcgi::send(call, log_out(store, request));
    } else {
      sg::fcgi::protect(guard, call,
                        [&](const sg::Session&) { sg::fcgi::send(call, page(200, kHomePage)); });
    }
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
