#pragma once

#include <string>

#include "tests/support/files.h"
#include "tests/support/network.h"
#include "tests/support/process.h"

namespace sessiongate::test {

struct ChromiumOptions {
  bool dark = false;
  bool mobile = false;
  bool javascript = true;
  // A PEM file to trust. Chromium caches no response whose certificate error it merely ignored.
  std::string certificate_path{};
};

// A real headless browser with a new on-disk profile and the back/forward cache enabled. It
// resolves every host under .test to 127.0.0.1, resolves no other host, and accepts every
// certificate. Methods locate elements by CSS selector and wait for them to appear.
class Chromium {
 public:
  explicit Chromium(ChromiumOptions options = {});
  ~Chromium();
  Chromium(const Chromium&) = delete;
  Chromium& operator=(const Chromium&) = delete;

  // Quits the browser and starts it again with the same profile.
  void restart();

  void open(const std::string& url);
  // Later commands apply to the new tab.
  void open_in_new_tab(const std::string& url);
  void go_back();
  void type_text(const std::string& selector, const std::string& text);
  void click(const std::string& selector);
  // Clicks a link or a submit button, and waits for the navigation.
  void click_and_wait(const std::string& selector);
  // Fills in and submits the login form on the current page.
  void log_in(const std::string& user, const std::string& password);

  [[nodiscard]] std::string get_url();
  [[nodiscard]] std::string get_text(const std::string& selector = "body");
  // Runs `script` as a function body in the page. Returns its result as JSON.
  std::string evaluate_script(const std::string& script);
  // Returns the console errors since the last call, such as blocked styles and failed loads.
  [[nodiscard]] std::string take_console_errors();

  // Saves NAME.png in the directory $SCREENSHOTS, if that is set. Returns the image.
  std::string take_screenshot(const std::string& name);

  // Sends a WebDriver command for this session, such as ("POST", "/window/new", "{}"). Returns its
  // value as JSON.
  std::string send_command(const std::string& method, const std::string& path,
                           const std::string& json = {});

 private:
  void start_session();
  std::string find_element(const std::string& selector);

  ChromiumOptions options_;
  TempDir home_;
  int port_ = allocate_port();
  Process driver_;
  std::string session_;
};

}  // namespace sessiongate::test
