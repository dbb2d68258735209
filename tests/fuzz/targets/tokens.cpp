#include "lib/base/bytes.h"
#include "lib/base/text.h"
#include "lib/encoding/session_token.h"
#include "lib/http/message.h"
#include "module/authn/api_token/token_text.h"
#include "tests/fuzz/issued.h"
#include "tests/fuzz/target.h"

namespace sessiongate::fuzz {
namespace {

void check_cookie_value(std::string_view input) {
  static const SessionTokenCodec kCodec(get_sample_keyring());
  const bool issued = input == kIssuedCookie;
  require(kCodec.decode(input).has_value() == issued && kCodec.is_authentic(input) == issued,
          "the cookie that was issued opens, and no other");

  ByteReader reader(input);
  const auto id = reader.get<SessionId>();
  const auto user_hash = reader.get<UserHash>();
  const SessionTokenCodec::IssuedToken new_cookie = kCodec.issue_token(id, user_hash);
  const std::optional<SessionToken> claim = kCodec.decode(new_cookie.cookie_value);
  require(claim && claim->id == id && claim->user_hash == user_hash &&
              claim->verifier == new_cookie.verifier,
          "a cookie claims what it was issued for");
  require(!is_authentic_token(get_sample_keyring(), "sgt_" + new_cookie.cookie_value),
          "a cookie is no token");

  require(parse_session_id(format_session_id(id)) == id, "a session's id can be typed back");
  const std::optional<SessionId> parsed_id = parse_session_id(input);
  require(!parsed_id || format_session_id(*parsed_id) == to_lower_case(input),
          "an id has one spelling");
}

void check_authorization(std::string_view input) {
  require(is_authentic_token(get_sample_keyring(), input) == (input == kIssuedToken),
          "the token that was issued is genuine, and no other");

  const Authorization authorization = parse_authorization(input);
  require(authorization.scheme != Authorization::kOther || authorization.secret.empty(),
          "another scheme gives no secret");
  require(authorization.scheme == Authorization::kBasic ||
              !to_lower_case(trim(input)).starts_with("basic"),
          "whatever an app might take for Basic is known as Basic");
  require(is_authentic_token(get_sample_keyring(), authorization.secret) ==
              (authorization.secret == kIssuedToken),
          "no header yields a token that was not issued");
  if (authorization.user) {
    const std::string pair = *authorization.user + ':' + authorization.secret;
    require(trim(input).ends_with(to_base64(pair, Base64::kPadded)) ||
                (authorization.secret.empty() &&
                 trim(input).ends_with(to_base64(*authorization.user, Base64::kPadded))),
            "Basic credentials have one spelling");
  }

  const std::string secret(input);
  const Authorization basic =
      parse_authorization("Basic " + to_base64("ann:" + secret, Base64::kPadded));
  require(basic.user == "ann" && basic.secret == secret, "any password survives Basic");
  require(parse_authorization("Bearer " + secret).secret == trim(secret),
          "any token survives Bearer");
}

void check_input(std::string_view input) {
  check_cookie_value(input);
  check_authorization(input);
}

std::vector<std::string> make_seeds() {
  const std::string token(kIssuedToken);
  return {std::string(kIssuedCookie),
          token,
          "Bearer " + token,
          " bASIC\t" + to_base64("ann:" + token, Base64::kPadded),
          "Basic YW5uOv///w==",
          "Digest username=\"ann\"",
          "0f8fad5b-d9cb-469f-A165-70867728950e"};
}

}  // namespace

const Target kTokens = {"tokens", check_input, make_seeds};

}  // namespace sessiongate::fuzz
