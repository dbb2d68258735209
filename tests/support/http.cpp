#include "tests/support/http.h"

#include <curl/curl.h>

#include <stdexcept>

#include "lib/base/text.h"
#include "module/base/curl_list.h"
#include "tests/support/network.h"
#include "tests/support/wait.h"

namespace sessiongate::test {
namespace {

std::size_t append_to_string(const char* data, std::size_t /*one*/, std::size_t size, void* text) {
  static_cast<std::string*>(text)->append(data, size);
  return size;
}

void require_allocated_port(const std::string& url) {
  const std::string origin = extract_origin(url);
  const std::string port = origin.substr(origin.rfind(':') + 1);
  if (port.find_first_not_of("0123456789") != std::string::npos ||
      !is_allocated_port(std::stoi(port))) {
    throw std::runtime_error("not a server of this test: " + url);
  }
}

}  // namespace

HttpClient::HttpClient(Cookies cookies)
    : curl_(curl_easy_init(), curl_easy_cleanup), cookies_(cookies) {}

Response HttpClient::send(const Request& request) {
  require_allocated_port(request.url);
  CURL* curl = curl_.get();
  const CurlList headers = make_curl_list(request.headers);
  const CurlList loopback_only = make_curl_list({"::127.0.0.1:"});
  std::string raw_headers;
  Response response;

  curl_easy_reset(curl);
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECT_TO, loopback_only.get());
  curl_easy_setopt(curl, CURLOPT_PROXY, "");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(kTestTimeout.count()));
  curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, 0L);  // Test certificates are self-signed.
  curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, 0L);
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  curl_easy_setopt(curl, CURLOPT_NOBODY, request.method == "HEAD" ? 1L : 0L);
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, append_to_string);
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &raw_headers);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append_to_string);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &response.body);
  // Enables the cookie engine. CURLOPT_COOKIEFILE would too, but it leaks memory at each reset.
  if (cookies_ == Cookies::kKeep) curl_easy_setopt(curl, CURLOPT_COOKIELIST, "");
  if (!request.source.empty()) {
    curl_easy_setopt(curl, CURLOPT_INTERFACE, ("host!" + request.source).c_str());
  }
  if (!request.body.empty() || request.method == "POST") {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, static_cast<long>(request.body.size()));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.data());
  }

  if (const CURLcode error = curl_easy_perform(curl); error != CURLE_OK) {
    throw std::runtime_error(request.url + ": " + curl_easy_strerror(error));
  }

  // Parse the last header block, without its status line. "100 Continue" may precede it.
  const std::size_t interim_end = raw_headers.rfind("\r\n\r\nHTTP/");
  std::string_view block = raw_headers;
  if (interim_end != std::string::npos) block.remove_prefix(interim_end + 4);
  take_until(block, '\n');
  response.headers = Message::parse(block).headers;

  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  response.status = static_cast<int>(status);
  response.url = request.url;
  return response;
}

std::string HttpClient::get_redirect_url() const {
  const char* url = nullptr;
  curl_easy_getinfo(curl_.get(), CURLINFO_REDIRECT_URL, &url);
  return url == nullptr ? "" : url;
}

Fields HttpClient::get_cookies() const {
  curl_slist* first = nullptr;
  curl_easy_getinfo(curl_.get(), CURLINFO_COOKIELIST, &first);
  const CurlList list(first, curl_slist_free_all);
  Fields stored;
  for (const curl_slist* item = first; item != nullptr; item = item->next) {
    std::string_view line = item->data;  // Domain, subdomains, path, secure, expiry, name, value.
    for (int column = 0; column < 5; ++column) take_until(line, '\t');
    const std::string_view name = take_until(line, '\t');
    if (!line.empty()) stored.emplace_back(name, line);
  }
  return stored;
}

Response send_http_request(const Request& request) { return HttpClient().send(request); }

std::string url_encode(std::string_view text) {
  const std::string terminated(text);
  const std::unique_ptr<char, decltype(&curl_free)> encoded(
      curl_easy_escape(nullptr, terminated.c_str(), static_cast<int>(text.size())), curl_free);
  return encoded.get();
}

std::string form_encode(const Fields& fields) {
  std::vector<std::string> pairs;
  for (const auto& [name, value] : fields) pairs.push_back(name + "=" + url_encode(value));
  return join(pairs, "&");
}

std::string extract_origin(const std::string& url) {
  return url.substr(0, url.find_first_of("/?#", url.find("//") + 2));
}

std::string make_basic_auth_header(const std::string& user, const std::string& password) {
  return "Authorization: Basic " + to_base64(user + ":" + password, Base64::kPadded);
}

}  // namespace sessiongate::test
