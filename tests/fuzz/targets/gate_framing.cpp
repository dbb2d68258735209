#include <fastcgi.h>
#include <sys/socket.h>

#include <algorithm>

#include "apache/client/fastcgi.h"
#include "module/server/fastcgi/event_loop.h"
#include "module/server/fastcgi/framing.h"
#include "tests/fuzz/target.h"

namespace sessiongate::fuzz {
namespace {

struct Content {
  bool authorizer = false;
  std::vector<std::string> params = {};  // "NAME=value"
  std::string body = {};

  bool operator==(const Content&) const = default;
};

std::size_t take_number(std::string_view& bytes, std::size_t width) {
  require(bytes.size() >= width, "a whole request has all its numbers");
  std::size_t number = 0;
  for (const unsigned char byte : bytes.substr(0, width)) number = (number * 256) + byte;
  bytes.remove_prefix(width);
  return number;
}

std::string take_text(std::string_view& bytes, std::size_t size) {
  require(bytes.size() >= size, "a whole request has as many bytes as its lengths say");
  const std::string_view text = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return std::string(text);
}

std::size_t take_length(std::string_view& pairs) {
  const std::size_t first = take_number(pairs, 1);
  return first < 128 ? first : ((first - 128) << 24U) + take_number(pairs, 3);
}

// A reference parser for a well-formed `request`, written from the FastCGI specification.
Content parse_with_reference(std::string_view request) {
  std::map<std::size_t, std::string> streams;
  while (!request.empty()) {
    const std::size_t type = take_number(request, 2) % 256;
    take_number(request, 2);
    const std::size_t size = take_number(request, 2);
    const std::size_t padding = take_number(request, 2) / 256;
    streams[type] += take_text(request, size);
    take_text(request, padding);
  }
  Content content{.authorizer = streams[FCGI_BEGIN_REQUEST].at(1) == FCGI_AUTHORIZER,
                  .body = streams[FCGI_STDIN]};
  require(streams[FCGI_PARAMS].size() <= kMaxParamBytes, "parameters are bounded");
  for (std::string_view pairs = streams[FCGI_PARAMS]; !pairs.empty();) {
    const std::size_t name_size = take_length(pairs);
    const std::size_t value_size = take_length(pairs);
    const std::string name = take_text(pairs, name_size);
    require(name.find('=') == std::string::npos, "no name can pass for another");
    content.params.push_back(name + '=' + take_text(pairs, value_size));
  }
  return content;
}

// Parses `request` with the gate's own Connection, and therefore with libfcgi.
Content parse_with_gate(std::string_view request, bool body_too_large = false) {
  static const int kStarted = FCGX_Init();
  static EventLoop loop({}, nullptr);
  static std::vector<char> scratch(kMaxRequestBytes);
  require(kStarted == 0, "libfcgi starts");

  std::array<int, 2> socket_fds{};
  check_syscall(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, socket_fds.data()),
                "no socket pair");
  const UniqueFd web_server(socket_fds[0]);
  Connection connection(UniqueFd(socket_fds[1]), loop);
  request = request.substr(0, kMaxRequestBytes);
  require(std::cmp_equal(write(socket_fds[0], request.data(), request.size()), request.size()),
          "the largest request fits in a socket");

  require(connection.receive_request(scratch),
          "libfcgi takes what was called whole, without waiting");
  require(connection.is_body_too_large() == body_too_large, "a body that is too large is reported");
  require(body_too_large || recv(socket_fds[1], scratch.data(), 1, MSG_PEEK) < 0,
          "nothing is left over to be taken for the next request");
  Content content{.authorizer = connection.is_authorizer(),
                  .body = std::string(connection.get_body())};
  // libfcgi puts FCGI_ROLE first.
  for (const char* const* param = connection.get_params() + 1; *param != nullptr; ++param) {
    content.params.emplace_back(*param);
  }
  connection.write_response("Status: 200 OK\r\n\r\n");
  return content;
}

void check_as_sent_by_apache(Content content) {
  std::vector<apache::Parameter> parameters;
  std::erase_if(content.params,
                [](const std::string& param) { return param.find('=') + 1 == param.size(); });
  for (const std::string_view param : content.params) {
    const std::size_t equals = param.find('=');
    parameters.push_back({param.substr(0, equals), param.substr(equals + 1)});
  }
  const std::string request = content.authorizer
                                  ? apache::encode_authz_request(parameters)
                                  : apache::encode_page_request(parameters, content.body);
  require(parse_with_gate(request) == content, "the gate reads what Apache's module wrote");
}

void check_input(std::string_view input) {
  const Framing framing = measure_request(input);
  const Framing::State prefix_state = measure_request(input.substr(0, input.size() / 2)).state;
  require(prefix_state == Framing::kIncomplete || prefix_state == framing.state,
          "more bytes do not change the result");
  require(framing.state != Framing::kIncomplete || input.size() < kMaxRequestBytes,
          "the wait for more bytes is bounded");
  if (framing.state == Framing::kBodyTooLarge) {
    require(parse_with_gate(input, true).body.empty(), "a body that is too large is not read");
  }
  if (framing.state != Framing::kComplete) return;

  require(framing.size <= input.size() && framing.body_size <= kMaxRequestBodyBytes,
          "sizes are bounded");
  const std::string_view request = input.substr(0, framing.size);
  require(measure_request(request.substr(0, request.size() - 1)).state == Framing::kIncomplete,
          "a request is whole only with its last byte");
  const Content content = parse_with_reference(request);
  require(parse_with_gate(request) == content, "libfcgi reads just what was sent");
  check_as_sent_by_apache(content);
}

std::vector<std::string> make_seeds() {
  using namespace std::string_literals;
  const std::string cookie(200, 'c');
  const std::string huge(kMaxParamBytes - 8, 'h');
  const std::vector<apache::Parameter> typical_parameters = {{"SG_APP", "wiki"},
                                                             {"HTTP_COOKIE", cookie}};
  const std::vector<apache::Parameter> max_size_parameters = {{"BIG", huge}};
  const std::string split_and_padded =
      "\1\1\0\1\0\10\0\0"
      "\0\1\1\0\0\0\0\0"
      "\1\4\0\1\0\3\5\0\1\2A....."
      "\1\4\0\1\0\2\6\0bc......"
      "\1\4\0\1\0\0\0\0"
      "\1\5\0\1\0\3\5\0a=1....."
      "\1\5\0\1\0\0\0\0"s;
  return {split_and_padded,
          split_and_padded + split_and_padded,
          apache::encode_authz_request({}),
          apache::encode_authz_request(typical_parameters),
          apache::encode_authz_request(max_size_parameters),
          apache::encode_page_request(typical_parameters, "username=ann&password=secret"),
          apache::encode_page_request({}, std::string(kMaxRequestBodyBytes + 1, 'b'))};
}

}  // namespace

const Target kGateFraming = {"gate_framing", check_input, make_seeds};

}  // namespace sessiongate::fuzz
