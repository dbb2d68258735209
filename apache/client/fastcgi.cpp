#include "apache/client/fastcgi.h"

#include <fastcgi.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "apache/client/header_name.h"
#include "lib/base/text.h"

namespace sessiongate::apache {
namespace {

constexpr char kRequestId = 1;

void append_record(std::string& out, char type, std::string_view content) {
  const std::array<char, FCGI_HEADER_LEN> header = {FCGI_VERSION_1,
                                                    type,
                                                    0,
                                                    kRequestId,
                                                    static_cast<char>(content.size() >> 8U),
                                                    static_cast<char>(content.size())};
  out.append(header.data(), header.size()).append(content);
}

void append_stream(std::string& out, char type, std::string_view content) {
  for (std::size_t offset = 0; offset < content.size(); offset += FCGI_MAX_LENGTH) {
    append_record(out, type, content.substr(offset, FCGI_MAX_LENGTH));
  }
  append_record(out, type, {});
}

void append_length(std::string& out, std::size_t length) {
  if (length >= 0x80) {
    out += static_cast<char>((length >> 24U) | 0x80U);
    out += static_cast<char>(length >> 16U);
    out += static_cast<char>(length >> 8U);
  }
  out += static_cast<char>(length);
}

std::string encode_request_head(char role, char flags, std::span<const Parameter> parameters) {
  std::string pairs;
  pairs.reserve(1024);
  for (const auto& [name, value] : parameters) {
    if (value.empty()) continue;
    append_length(pairs, name.size());
    append_length(pairs, value.size());
    pairs.append(name).append(value);
  }
  std::string out;
  out.reserve(pairs.size() + 64);
  const std::array<char, sizeof(FCGI_BeginRequestBody)> begin = {0, role, flags};
  append_record(out, FCGI_BEGIN_REQUEST, {begin.data(), begin.size()});
  append_stream(out, FCGI_PARAMS, pairs);
  return out;
}

// Returns 0 unless `value` starts with a status from 200 to 599.
int parse_status(std::string_view value) {
  const std::string_view digits = take_until(value, ' ');
  int status = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), status);
  return digits.size() == 3 && status >= 200 && status <= 599 ? status : 0;
}

ParseResult parse_output(std::string_view output) {
  GateResponse response;
  response.headers.reserve(8);
  while (true) {
    if (output.find('\n') == std::string_view::npos)
      return Malformed{"the header section is unterminated"};
    std::string_view line = take_until(output, '\n');
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (line.empty()) break;
    const std::string_view name = line.substr(0, line.find(':'));
    if (name.size() == line.size() || !is_header_name(name) ||
        line.find('\r') != std::string_view::npos || line.find('\0') != std::string_view::npos) {
      return Malformed{"a header is malformed"};
    }
    const std::string_view value = trim(line.substr(name.size() + 1));
    if (name == "Status") {
      if (response.status != 0) return Malformed{"the Status header is duplicated"};
      response.status = parse_status(value);
      if (response.status == 0) return Malformed{"the Status header is malformed"};
    } else {
      response.headers.push_back({std::string(name), std::string(value)});
    }
  }
  if (response.status == 0) return Malformed{"the Status header is missing"};
  response.body = output;
  return response;
}

}  // namespace

std::string encode_authz_request(std::span<const Parameter> parameters) {
  return encode_request_head(FCGI_AUTHORIZER, FCGI_KEEP_CONN, parameters);
}

std::string encode_page_request(std::span<const Parameter> parameters, std::string_view body) {
  std::string out = encode_request_head(FCGI_RESPONDER, 0, parameters);
  append_stream(out, FCGI_STDIN, body);
  return out;
}

std::string_view GateResponse::get_header(std::string_view name) const {
  const auto found = std::ranges::find(headers, name, &Header::name);
  return found == headers.end() ? std::string_view() : found->value;
}

ParseResult parse_response(std::string_view bytes) {
  if (bytes.size() > kMaxResponseBytes) return Malformed{"it is too long"};
  const auto get_byte = [&bytes](std::size_t offset) -> std::size_t {
    return static_cast<unsigned char>(bytes[offset]);
  };
  std::string output;
  while (bytes.size() >= FCGI_HEADER_LEN) {
    if (get_byte(0) != FCGI_VERSION_1 || get_byte(2) != 0 || get_byte(3) != kRequestId) {
      return Malformed{"a FastCGI record has an unexpected version or request ID"};
    }
    const std::size_t type = get_byte(1);
    const std::size_t length = (get_byte(4) << 8U) | get_byte(5);
    const std::size_t record_size = FCGI_HEADER_LEN + length + get_byte(6);
    if (bytes.size() < record_size) break;
    const std::string_view content = bytes.substr(FCGI_HEADER_LEN, length);
    bytes.remove_prefix(record_size);

    if (type == FCGI_STDOUT) {
      output += content;
    } else if (type == FCGI_END_REQUEST) {
      if (length != sizeof(FCGI_EndRequestBody) ||
          content[offsetof(FCGI_EndRequestBody, protocolStatus)] != FCGI_REQUEST_COMPLETE) {
        return Malformed{"FCGI_END_REQUEST does not report FCGI_REQUEST_COMPLETE"};
      }
      // On a persistent connection, trailing bytes would be parsed as the next response.
      if (!bytes.empty()) return Malformed{"trailing bytes follow FCGI_END_REQUEST"};
      return parse_output(output);
    } else if (type != FCGI_STDERR) {
      return Malformed{"a FastCGI record has an unknown type"};
    }
  }
  return Incomplete{};
}

}  // namespace sessiongate::apache
