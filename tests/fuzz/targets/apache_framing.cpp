#include <fastcgi.h>

#include <algorithm>

#include "apache/client/fastcgi.h"
#include "lib/http/message.h"
#include "tests/fuzz/target.h"

namespace sessiongate::fuzz {
namespace {

using namespace std::string_view_literals;
using apache::GateResponse;
using apache::Incomplete;
using apache::Malformed;
using apache::parse_response;
using apache::ParseResult;

std::string encode_record(char type, std::string_view content, char padding = 0) {
  const auto high = static_cast<char>(content.size() / 256);
  const auto low = static_cast<char>(content.size());
  return std::string{FCGI_VERSION_1, type, 0, 1, high, low, padding, 0}.append(content).append(
      padding, '\n');
}

std::string encode_stdout(std::string_view output, std::size_t chunk_size = FCGI_MAX_LENGTH,
                          char padding = 0) {
  std::string bytes;
  for (std::size_t offset = 0; offset < output.size(); offset += chunk_size) {
    bytes += encode_record(FCGI_STDOUT, output.substr(offset, chunk_size), padding);
  }
  return bytes + encode_record(FCGI_STDOUT, "") +
         encode_record(FCGI_END_REQUEST, std::string(8, '\0'));
}

// Serializes the response as the gate would; empty if `parsed` is not a response.
std::string to_cgi_text(const ParseResult& parsed) {
  const auto* gate_response = std::get_if<GateResponse>(&parsed);
  if (gate_response == nullptr) return {};
  Response response{.status = gate_response->status, .body = gate_response->body};
  for (const auto& [name, value] : gate_response->headers)
    response.headers.emplace_back(name, value);
  return to_cgi(response);
}

ParseResult check_bytes(std::string_view bytes) {
  ParseResult parsed = parse_response(bytes);
  if (!std::holds_alternative<Incomplete>(parse_response(bytes.substr(0, bytes.size() / 2)))) {
    require(std::holds_alternative<Malformed>(parsed), "more bytes never mend an answer");
  }
  const auto* gate_response = std::get_if<GateResponse>(&parsed);
  if (gate_response == nullptr) return parsed;

  require(gate_response->status >= 200 && gate_response->status <= 599,
          "the status is a final one");
  for (const auto& [name, value] : gate_response->headers) {
    const auto is_name_character = [](char c) { return c > ' ' && c <= '~' && c != ':'; };
    require(!name.empty() && std::ranges::all_of(name, is_name_character) && name != "Status" &&
                value.find_first_of("\r\n\0"sv) == std::string::npos,
            "no header can pose as another");
  }
  require(std::holds_alternative<Incomplete>(parse_response(bytes.substr(0, bytes.size() - 1))),
          "an answer that was cut short is none");
  require(std::holds_alternative<Malformed>(parse_response(std::string(bytes) + '\1')),
          "nothing is left over to be taken for the next answer");
  const std::string text = to_cgi_text(parsed);
  require(to_cgi_text(parse_response(encode_stdout(text))) == text,
          "the module reads what the gate writes");
  return parsed;
}

// The input serves both as the bytes on the socket and as the output inside the records.
void check_input(std::string_view input) {
  check_bytes(input);
  const std::string text = to_cgi_text(check_bytes(encode_stdout(input)));
  const std::string chunked = encode_record(FCGI_STDERR, "Status: 200 OK\r\n\r\n") +
                              encode_stdout(input, (input.size() / 7) + 1, 3);
  require(to_cgi_text(parse_response(chunked)) == text,
          "records, padding and the error stream do not change an answer");
  require(text.empty() || input.find(text.substr("Status: "sv.size(), 3)) != std::string::npos,
          "no status is made up");
}

std::vector<std::string> make_seeds() {
  const std::string allow_response = "Status: 200 OK\r\nSG-User: ann\r\nSG-Reuse: 250\r\n\r\n";
  const std::string page = "Set-Cookie: a=1\nSet-Cookie:\tb=2 \nStatus: 403\n\n<p>No.</p>\r\n\r\n";
  return {allow_response, page, encode_stdout(allow_response),
          encode_record(FCGI_STDERR, "oops") + encode_stdout(page, 20, 4)};
}

}  // namespace

const Target kApacheFraming = {"apache_framing", check_input, make_seeds};

}  // namespace sessiongate::fuzz
