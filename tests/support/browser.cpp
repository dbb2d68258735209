#include "tests/support/browser.h"

#include <stdexcept>

namespace sessiongate::test {
namespace {

constexpr int kMaxRedirects = 20;

std::string unescape_html(std::string text) {
  const Fields entities{{"&lt;", "<"},   {"&gt;", ">"},  {"&quot;", "\""},
                        {"&apos;", "'"}, {"&#39;", "'"}, {"&amp;", "&"}};
  for (const auto& [entity, plain] : entities) text = replace_all(std::move(text), entity, plain);
  return text;
}

std::vector<std::string_view> find_tags(const std::string& name, std::string_view html) {
  std::vector<std::string_view> tags;
  const std::string opening = "<" + name;
  for (auto offset = html.find(opening); offset != std::string::npos;
       offset = html.find(opening, offset + 1)) {
    tags.push_back(html.substr(offset, html.find('>', offset) - offset));
  }
  return tags;
}

std::string get_attribute(std::string_view tag, const std::string& name) {
  const std::size_t start = tag.find(name + "=\"");
  if (start == std::string::npos) return {};
  tag.remove_prefix(start + name.size() + 2);
  return unescape_html(std::string(tag.substr(0, tag.find('"'))));
}

}  // namespace

Response Browser::open(const std::string& url) { return navigate({.url = url}); }

Response Browser::post(const std::string& url, const Fields& form) {
  return navigate({.method = "POST",
                   .url = url,
                   .headers = {"Origin: " + extract_origin(url)},
                   .body = form_encode(form)});
}

Response Browser::submit(const Response& page, const Fields& inputs) {
  const std::string html = page.body.substr(0, page.body.find("</form>"));
  const auto forms = find_tags("form", html);
  if (forms.empty()) {
    throw std::runtime_error("no form at " + page.url + ", but status " +
                             std::to_string(page.status) + ":\n" + page.body);
  }
  Fields fields = inputs;
  for (const std::string_view input : find_tags("input", html)) {
    if (get_attribute(input, "type") == "hidden") {
      fields.emplace_back(get_attribute(input, "name"), get_attribute(input, "value"));
    }
  }
  const std::string action = get_attribute(forms.front(), "action");
  if (action.empty()) return post(page.url, fields);
  return post(action.starts_with('/') ? extract_origin(page.url) + action : action, fields);
}

Response Browser::log_in(const std::string& url, const std::string& user,
                         const std::string& password) {
  return submit(open(url), {{"username", user}, {"password", password}});
}

Response Browser::send(Request request) {
  request.source = source_;
  return client_.send(request);
}

std::string Browser::get_session_cookie() const {
  Response jar;
  for (const auto& [name, value] : get_cookies()) {
    jar.headers.emplace_back("Set-Cookie", name + "=" + value);
  }
  return jar.get_session_cookie();
}

Response Browser::navigate(Request request) {
  for (int redirect_count = 0; redirect_count <= kMaxRedirects; ++redirect_count) {
    Request navigation = request;
    navigation.headers.emplace_back("Accept: text/html,application/xhtml+xml,*/*;q=0.8");
    Response response = send(navigation);
    if (client_.get_redirect_url().empty()) return response;
    if (response.status != 307 && response.status != 308) request = {};
    request.url = client_.get_redirect_url();
  }
  throw std::runtime_error("redirect loop at " + request.url);
}

}  // namespace sessiongate::test
