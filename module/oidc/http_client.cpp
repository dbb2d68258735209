#include "module/oidc/http_client.h"

#include <curl/curl.h>
#include <fmt/core.h>

#include <array>
#include <memory>

#include "module/base/curl_list.h"
#include "module/clients/source_error.h"

namespace sessiongate::oidc {
namespace {

constexpr std::size_t kMaxResponseBytes = std::size_t{1} << 20;

std::size_t append_to_body(const char* data, std::size_t /*one*/, std::size_t size,
                           void* destination) {
  auto& body = *static_cast<std::string*>(destination);
  if (body.size() + size > kMaxResponseBytes) return 0;
  body.append(data, size);
  return size;
}

}  // namespace

HttpResponse send_request(const ProviderSettings& provider, const HttpRequest& request) {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(curl_easy_init(),
                                                                 curl_easy_cleanup);
  if (!curl) throw std::bad_alloc();
  std::vector<std::string> lines{"Accept: application/json"};
  if (!request.authorization.empty()) lines.push_back("Authorization: " + request.authorization);
  const CurlList headers = make_curl_list(lines);
  HttpResponse response;
  std::array<char, CURL_ERROR_SIZE> error{};
  const auto set_option = [&](CURLoption option, auto value) {
    curl_easy_setopt(curl.get(), option, value);
  };
  set_option(CURLOPT_URL, request.url.c_str());
  set_option(CURLOPT_PROTOCOLS_STR, "http,https");
  set_option(CURLOPT_NOSIGNAL, 1L);
  set_option(CURLOPT_TIMEOUT, static_cast<long>(provider.timeout.count()));
  set_option(CURLOPT_QUICK_EXIT, 1L);  // Do not wait for a hung DNS lookup after the timeout.
  set_option(CURLOPT_CAINFO, provider.ca_file.c_str());
  set_option(CURLOPT_CAPATH, nullptr);  // Trust only ca_file, not the built-in CA directory.
  set_option(CURLOPT_USERAGENT, "sessiongate");
  set_option(CURLOPT_HTTPHEADER, headers.get());
  set_option(CURLOPT_WRITEFUNCTION, append_to_body);
  set_option(CURLOPT_WRITEDATA, &response.body);
  set_option(CURLOPT_ERRORBUFFER, error.data());
  if (is_loopback_url(request.url)) set_option(CURLOPT_PROXY, "");
  if (!request.form.empty()) set_option(CURLOPT_POSTFIELDS, request.form.c_str());

  const CURLcode result = curl_easy_perform(curl.get());
  if (result != CURLE_OK) {
    throw SourceDown(
        fmt::format("{}: {}", request.url,
                    result == CURLE_WRITE_ERROR ? "the response is over 1 MiB" : error.data()));
  }
  curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &response.status);
  if (response.status >= 500 || response.status == 429) {
    throw SourceDown(fmt::format("{}: responds with status {}", request.url, response.status));
  }
  return response;
}

}  // namespace sessiongate::oidc
