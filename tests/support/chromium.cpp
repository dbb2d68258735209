#include "tests/support/chromium.h"

#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>

#include "lib/base/text.h"
#include "tests/support/http.h"

namespace sessiongate::test {
namespace {

using Json = nlohmann::json;

// Returns the SHA-256 hash of the certificate's public key, in base 64.
std::string hash_public_key(const std::string& certificate_path) {
  const std::string pem =
      run_process_checked({"openssl", "x509", "-in", certificate_path, "-pubkey", "-noout"});
  const std::string der =
      run_process_checked({"openssl", "pkey", "-pubin", "-outform", "der"}, {.input = pem});
  return to_base64(run_process_checked({"openssl", "dgst", "-sha256", "-binary"}, {.input = der}),
                   Base64::kPadded);
}

Json make_capabilities(const ChromiumOptions& options, const std::string& profile_directory) {
  CommandLine flags{"--headless",
                    "--disable-gpu",
                    "--disable-quic",
                    "--disable-dev-shm-usage",
                    "--disable-background-networking",
                    "--disable-component-update",
                    "--disable-sync",
                    "--no-first-run",
                    "--no-proxy-server",
                    "--remote-debugging-pipe",
                    "--window-size=1000,760",
                    "--user-data-dir=" + profile_directory,
                    "--host-resolver-rules=MAP *.test 127.0.0.1,MAP * ~NOTFOUND,EXCLUDE 127.0.0.1"};
  // Renderers for the address bar, and a spare one, would cost a quarter of a test's CPU time.
  flags.emplace_back(
      "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess");
  if (geteuid() == 0) flags.emplace_back("--no-sandbox");  // Or it refuses to start as root.
  if (!options.certificate_path.empty()) {
    flags.push_back("--ignore-certificate-errors-spki-list=" +
                    hash_public_key(options.certificate_path));
  }
  Json chrome{{"args", flags}};
  chrome["excludeSwitches"] = Json::array({"disable-back-forward-cache"});
  if (options.mobile) {
    chrome["mobileEmulation"]["deviceMetrics"] = {
        {"width", 360}, {"height", 680}, {"pixelRatio", 2}};
  }
  if (!options.javascript) {
    chrome["prefs"]["profile.managed_default_content_settings.javascript"] = 2;
  }
  Json requested{{"goog:chromeOptions", chrome}, {"acceptInsecureCerts", true}};
  requested["goog:loggingPrefs"]["browser"] = "SEVERE";
  requested["timeouts"]["implicit"] = kTestTimeout.count() / 2;
  return {{"capabilities", {{"alwaysMatch", requested}}}};
}

std::string parse_json_string(const std::string& json) {
  return Json::parse(json).get<std::string>();
}

}  // namespace

Chromium::Chromium(ChromiumOptions options)
    : options_(std::move(options)),
      driver_({"chromedriver", "--port=" + std::to_string(port_)},
              {.environment = {"HOME=" + home_.get_path(), "TMPDIR=" + home_.get_path(),
                               "XDG_CONFIG_HOME=" + home_.get_path(),
                               "XDG_CACHE_HOME=" + home_.get_path()}}) {
  driver_.wait_until_ready([this] { return accepts_connections(make_loopback_address(port_)); });
  start_session();
}

void Chromium::start_session() {
  const Json session = Json::parse(
      send_command("POST", "", make_capabilities(options_, home_.get_path("profile")).dump()));
  session_ = "/" + session.at("sessionId").get<std::string>();
  const Json scheme{{"name", "prefers-color-scheme"}, {"value", options_.dark ? "dark" : "light"}};
  const Json emulate{{"cmd", "Emulation.setEmulatedMedia"},
                     {"params", {{"features", Json::array({scheme})}}}};
  send_command("POST", "/goog/cdp/execute", emulate.dump());
}

Chromium::~Chromium() {
  try {
    send_command("DELETE", "");
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it dies with its driver.
  }
}

void Chromium::open(const std::string& url) {
  send_command("POST", "/url", Json{{"url", url}}.dump());
}

void Chromium::restart() {
  send_command("DELETE", "");
  session_.clear();
  start_session();
}

void Chromium::open_in_new_tab(const std::string& url) {
  send_command("POST", "/window", send_command("POST", "/window/new", R"({"type": "tab"})"));
  open(url);
}

void Chromium::go_back() { send_command("POST", "/back", "{}"); }

void Chromium::type_text(const std::string& selector, const std::string& text) {
  const std::string field = find_element(selector);
  send_command("POST", field + "/clear", "{}");
  send_command("POST", field + "/value", Json{{"text", text}}.dump());
}

void Chromium::click(const std::string& selector) {
  send_command("POST", find_element(selector) + "/click", "{}");
}

void Chromium::click_and_wait(const std::string& selector) {
  const std::string old_page = find_element("html");
  click(selector);
  if (!wait_until([&] { return find_element("html") != old_page; })) {
    throw std::runtime_error(selector + " led nowhere");
  }
}

void Chromium::log_in(const std::string& user, const std::string& password) {
  type_text("input[name=username]", user);
  type_text("input[name=password]", password);
  click_and_wait("form:has(input[name=password]) button");
}

std::string Chromium::get_url() { return parse_json_string(send_command("GET", "/url")); }

std::string Chromium::get_text(const std::string& selector) {
  return parse_json_string(send_command("GET", find_element(selector) + "/text"));
}

std::string Chromium::evaluate_script(const std::string& script) {
  return send_command("POST", "/execute/sync",
                      Json{{"script", script}, {"args", Json::array()}}.dump());
}

std::string Chromium::take_console_errors() {
  std::string errors;
  for (const Json& entry : Json::parse(send_command("POST", "/se/log", R"({"type": "browser"})"))) {
    errors += entry.at("message").get<std::string>() + "\n";
  }
  return errors;
}

std::string Chromium::take_screenshot(const std::string& name) {
  std::string image =
      from_base64(parse_json_string(send_command("GET", "/screenshot")), Base64::kPadded).value();
  if (const char* directory = std::getenv("SCREENSHOTS")) {
    std::ofstream(std::string(directory) + "/" + name + ".png", std::ios::binary) << image;
  }
  return image;
}

std::string Chromium::send_command(const std::string& method, const std::string& path,
                                   const std::string& json) {
  const Response response = send_http_request(
      {.method = method,
       .url = "http://" + make_loopback_address(port_) + "/session" + session_ + path,
       .headers = {"Content-Type: application/json"},
       .body = json});
  const Json value = Json::parse(response.body).at("value");
  if (response.status != 200) {
    throw std::runtime_error("Chromium, " + path + " " + json + ": " + value.value("message", ""));
  }
  return value.dump();
}

std::string Chromium::find_element(const std::string& selector) {
  const Json query{{"using", "css selector"}, {"value", selector}};
  return "/element/" +
         Json::parse(send_command("POST", "/element", query.dump())).front().get<std::string>();
}

}  // namespace sessiongate::test
