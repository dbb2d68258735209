#include "module/server/fastcgi/framing.h"

#include <fastcgi.h>

#include <cstring>
#include <optional>
#include <string>

namespace sessiongate {
namespace {

struct Record {
  unsigned version;
  unsigned type;
  unsigned request_id;
  std::string_view content;
  // libfcgi skips padding only within a stream. After a request's first record or a stream's last,
  // it parses the padding as further records, which have not been validated.
  bool padded;
};

std::size_t decode_big_endian(std::string_view bytes) {
  std::size_t value = 0;
  for (const char byte : bytes) value = value << 8U | static_cast<unsigned char>(byte);
  return value;
}

std::optional<Record> take_record(std::string_view& bytes) {
  FCGI_Header header;
  if (bytes.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, bytes.data(), sizeof header);
  const std::size_t content_size = header.contentLengthB1 * 256U + header.contentLengthB0;
  const std::size_t size = sizeof header + content_size + header.paddingLength;
  if (bytes.size() < size) return std::nullopt;
  const Record record{header.version, header.type, header.requestIdB1 * 256U + header.requestIdB0,
                      bytes.substr(sizeof header, content_size), header.paddingLength != 0};
  bytes.remove_prefix(size);
  return record;
}

std::optional<std::size_t> take_length(std::string_view& params) {
  if (params.empty()) return std::nullopt;
  const std::size_t width = static_cast<unsigned char>(params[0]) < 0x80 ? 1 : 4;
  if (params.size() < width) return std::nullopt;
  const std::size_t length = decode_big_endian(params.substr(0, width)) & 0x7fffffffU;
  params.remove_prefix(width);
  return length;
}

// libfcgi returns pairs as "name=value" C strings, so a NUL in a pair or an = in a name would
// change their meaning.
bool validate_param_pairs(std::string_view params) {
  while (!params.empty()) {
    const auto name_size = take_length(params);
    const auto value_size = take_length(params);
    if (!name_size || !value_size || *name_size + *value_size > params.size()) return false;
    const std::string_view pair = params.substr(0, *name_size + *value_size);
    if (pair.find('\0') != std::string_view::npos ||
        pair.substr(0, *name_size).find('=') != std::string_view::npos) {
      return false;
    }
    params.remove_prefix(pair.size());
  }
  return true;
}

struct Stream {
  Framing::State state = Framing::kIncomplete;
  std::string content = {};
};

// Consumes the records of one stream, including the empty record that terminates it.
Stream take_stream(std::string_view& bytes, unsigned type, unsigned request_id, std::size_t limit) {
  Stream stream;
  while (const std::optional<Record> record = take_record(bytes)) {
    if (record->version != FCGI_VERSION_1 || record->type != type ||
        record->request_id != request_id || (record->content.empty() && record->padded)) {
      return {Framing::kMalformed};
    }
    if (record->content.empty()) return {Framing::kComplete, std::move(stream.content)};
    stream.content += record->content;
    if (stream.content.size() > limit) {
      return {type == FCGI_STDIN ? Framing::kBodyTooLarge : Framing::kMalformed};
    }
  }
  return stream;
}

Framing measure_records(std::string_view bytes) {
  constexpr Framing kMalformed = {.state = Framing::kMalformed};
  if (bytes.size() >= 2 && (bytes[0] != FCGI_VERSION_1 || bytes[1] != FCGI_BEGIN_REQUEST)) {
    return kMalformed;
  }
  std::string_view rest = bytes;
  const std::optional<Record> begin = take_record(rest);
  if (!begin) return {};
  const std::size_t role = decode_big_endian(begin->content.substr(0, 2));
  if (begin->request_id == 0 || begin->padded ||
      begin->content.size() != sizeof(FCGI_BeginRequestBody) ||
      (role != FCGI_RESPONDER && role != FCGI_AUTHORIZER)) {
    return kMalformed;
  }
  const Stream params = take_stream(rest, FCGI_PARAMS, begin->request_id, kMaxParamBytes);
  if (params.state != Framing::kComplete) return {.state = params.state};
  if (!validate_param_pairs(params.content)) return kMalformed;

  // An authorizer request has no body stream, not even an empty one.
  const Stream body = role == FCGI_AUTHORIZER
                          ? Stream{Framing::kComplete}
                          : take_stream(rest, FCGI_STDIN, begin->request_id, kMaxRequestBodyBytes);
  if (body.state != Framing::kComplete) return {.state = body.state};
  return {
      .state = body.state, .size = bytes.size() - rest.size(), .body_size = body.content.size()};
}

}  // namespace

Framing measure_request(std::string_view bytes) {
  const Framing framing = measure_records(bytes.substr(0, kMaxRequestBytes));
  const bool exceeds_limit =
      framing.state == Framing::kIncomplete && bytes.size() >= kMaxRequestBytes;
  return exceeds_limit ? Framing{.state = Framing::kMalformed} : framing;
}

}  // namespace sessiongate
