#include "tests/support/fastcgi.h"

namespace sessiongate::test::fastcgi {
namespace {

constexpr std::size_t kHeaderSize = 8;
constexpr std::size_t kMaxRecordSize = 65535;

char to_byte(std::size_t value) { return static_cast<char>(value & 0xffU); }

std::string encode_length(const std::string& text) {
  const std::size_t size = text.size();
  if (size < 0x80) return {to_byte(size)};
  return {to_byte((size >> 24U) | 0x80U), to_byte(size >> 16U), to_byte(size >> 8U), to_byte(size)};
}

std::string encode_stream(Type type, std::string_view content) {
  std::string records;
  for (std::size_t offset = 0; offset < content.size(); offset += kMaxRecordSize) {
    records += encode_record(type, content.substr(offset, kMaxRecordSize));
  }
  return records + encode_record(type, "");
}

Fields add_client_parameters(Fields parameters, const std::string& cookie) {
  parameters.insert(parameters.end(), {{"HTTP_HOST", "example.test"},
                                       {"REQUEST_SCHEME", "http"},
                                       {"REMOTE_ADDR", "127.0.0.1"},
                                       {"HTTP_COOKIE", cookie}});
  return parameters;
}

}  // namespace

std::string encode_record(Type type, std::string_view content) {
  const std::size_t size = content.size();
  std::string bytes{1, static_cast<char>(type), 0, 1, to_byte(size >> 8U), to_byte(size), 0, 0};
  return bytes.append(content);
}

std::string encode_begin_request(Role role) {
  return encode_record(Type::kBegin, std::string{0, static_cast<char>(role), 1, 0, 0, 0, 0, 0});
}

std::string encode_pairs(const Fields& parameters) {
  std::string bytes;
  for (const auto& [name, value] : parameters) {
    bytes += encode_length(name) + encode_length(value) + name + value;
  }
  return bytes;
}

std::string encode_request(const Fields& parameters, std::string_view body, Role role) {
  return encode_begin_request(role) + encode_stream(Type::kParams, encode_pairs(parameters)) +
         (role == Role::kResponder ? encode_stream(Type::kStdin, body) : "");
}

Response read_response(Connection& connection) {
  std::string output;
  while (true) {
    const std::string header = connection.read(kHeaderSize);
    if (header.size() < kHeaderSize) return {};
    const auto get_header_byte = [&](std::size_t offset) -> std::size_t {
      return static_cast<unsigned char>(header[offset]);
    };
    const std::size_t size = (get_header_byte(4) << 8U) | get_header_byte(5);
    const std::string content = connection.read(size + get_header_byte(6));
    if (header[1] == static_cast<char>(Type::kEnd)) break;
    if (header[1] == static_cast<char>(Type::kStdout)) output += content.substr(0, size);
  }
  Response response{Message::parse(output)};
  response.status = std::stoi("0" + response.get_header("Status"));
  return response;
}

Fields make_authz_parameters(const std::string& app, const std::string& cookie) {
  return add_client_parameters(
      {{"SG_CHECK", "nginx"}, {"SG_APP", app}, {"REQUEST_METHOD", "GET"}, {"REQUEST_URI", "/"}},
      cookie);
}

Fields make_post_parameters(const std::string& page, const std::string& cookie) {
  return add_client_parameters({{"REQUEST_METHOD", "POST"},
                                {"REQUEST_URI", page},
                                {"HTTP_ORIGIN", "http://example.test"},
                                {"CONTENT_TYPE", "application/x-www-form-urlencoded"}},
                               cookie);
}

}  // namespace sessiongate::test::fastcgi
