#include "module/cli/doctor/probe_client.h"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/hex.hpp>

#include "lib/base/text.h"
#include "module/base/curl_list.h"

namespace sessiongate {
namespace {

constexpr std::size_t kMaxBodyBytes = std::size_t{1} << 20;

std::size_t append_response_data(char* data, std::size_t /*size*/, std::size_t byte_count,
                                 void* buffer) {
  auto& text = *static_cast<std::string*>(buffer);
  text.append(data, byte_count);
  return text.size() < kMaxBodyBytes ? byte_count : 0;
}

std::size_t count_substring(std::string_view text, std::string_view substring) {
  std::size_t occurrence_count = 0;
  for (auto offset = text.find(substring); offset != std::string_view::npos;
       offset = text.find(substring, offset + 1)) {
    ++occurrence_count;
  }
  return occurrence_count;
}

}  // namespace

std::vector<std::string_view> ProbeResponse::get_header_values(std::string_view name) const {
  std::vector<std::string_view> values;
  for (std::string_view lines = raw_headers; !lines.empty();) {
    std::string_view line = take_until(lines, '\n');
    if (to_lower_case(take_until(line, ':')) == name) values.push_back(trim(line));
  }
  return values;
}

std::size_t ProbeResponse::count_matches(std::string_view text) const {
  return count_substring(raw_headers, text) + count_substring(body, text);
}

bool ProbeResponse::is_login_redirect() const {
  return status == 302 &&
         std::ranges::any_of(get_header_values("location"), [](std::string_view location) {
           return count_substring(location.substr(0, location.find('?')), "/_gate/login") > 0;
         });
}

ProbeClient::ProbeClient(Url url, ConnectOptions options)
    : url_(std::move(url)),
      options_(std::move(options)),
      curl_(curl_easy_init(), curl_easy_cleanup) {
  url_.target = url_.target.substr(0, url_.target.find('#'));
  const std::string& address = options_.address;
  if (address.find(':') != std::string::npos && !address.starts_with('[')) {
    options_.address = '[' + address + ']';
  }
}

ProbeResponse ProbeClient::send(const ProbeRequest& probe) {
  std::vector<std::string> lines = probe.headers;
  lines.emplace_back("Accept: text/html,*/*;q=0.8");
  const CurlList headers = make_curl_list(lines);
  const CurlList connect_to = make_curl_list({"::" + options_.address + ':'});
  std::array<char, CURL_ERROR_SIZE> error{};
  ProbeResponse response;

  CURL* const curl = curl_.get();
  curl_easy_reset(curl);
  curl_easy_setopt(curl, CURLOPT_URL, (url_.get_origin() + probe.target).c_str());
  curl_easy_setopt(curl, CURLOPT_PROXY, "");
  curl_easy_setopt(curl, CURLOPT_CONNECT_TO, connect_to.get());
  // The probes need the Connection and Upgrade headers, which HTTP/2 lacks.
  curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT, 15L);
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "sessiongate-doctor");
  curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "");
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, error.data());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append_response_data);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &response.body);
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, append_response_data);
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &response.raw_headers);
  if (!options_.ca_file.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, options_.ca_file.c_str());
  if (!probe.form.empty()) curl_easy_setopt(curl, CURLOPT_POSTFIELDS, probe.form.c_str());

  const CURLcode result = curl_easy_perform(curl);
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response.status);
  curl_easy_reset(curl);
  // A truncated body is not an error, because the status is still valid.
  if (response.status == 0) {
    throw TransportError(error.data(), result == CURLE_PEER_FAILED_VERIFICATION ||
                                           result == CURLE_SSL_CACERT_BADFILE);
  }
  return response;
}

std::string generate_probe_marker() {
  return "doctor" + boost::algorithm::hex_lower(generate_random_bytes(6));
}

}  // namespace sessiongate
