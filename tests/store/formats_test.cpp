#include <boost/test/unit_test.hpp>

#include "lib/encoding/session_data.h"
#include "lib/encoding/session_record.h"
#include "lib/session/environment.h"
#include "lib/session/session_store.h"
#include "tests/support/files.h"

namespace sessiongate::test {
namespace {

constexpr std::string_view kKeyFile =
    "sessiongate-keys 1\n"
    "lasting MDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDA\n"
    "key 1 MTExMTExMTExMTExMTExMTExMTExMTExMTExMTExMTE\n"
    "seal-with 1\n";

struct SampleKeysFixture {
  Keyring keys = Keyring::parse(kKeyFile, "sample.key");
  SessionTokenCodec codec{keys};
};

template <typename Action>
std::string capture_config_error(const Action& action) {
  try {
    action();
  } catch (const ConfigError& error) {
    return error.what();
  }
  return "no error";
}

std::string get_key_file_error(const std::string& text) {
  return capture_config_error([&] { Keyring::parse(text, "k"); });
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(formats, SampleKeysFixture)

BOOST_AUTO_TEST_CASE(truncated_or_modified_record_fails_to_unseal) {
  const std::string sealed = keys.seal("key", "a record");
  BOOST_TEST(keys.unseal("key", sealed).value_or("") == "a record");
  BOOST_TEST((!keys.unseal("other key", sealed) && !keys.unseal("key", sealed + "x")));
  for (std::size_t index = 0; index < sealed.size(); ++index) {
    BOOST_TEST(!keys.unseal("key", sealed.substr(0, index)));
    for (int bit = 0; bit < 8; ++bit) {
      std::string altered = sealed;
      altered[index] = static_cast<char>(altered[index] ^ (1 << bit));
      BOOST_TEST(!keys.unseal("key", altered));
    }
  }
}

BOOST_AUTO_TEST_CASE(cookie_has_one_valid_encoding) {
  SessionId id{};
  std::ranges::fill(id, 0xff);  // Encoded as underscores.
  const std::string value = codec.issue_token(id, compute_user_hash(keys, "ann")).cookie_value;
  BOOST_TEST((codec.is_authentic(value) && !codec.is_authentic(value + "A")));
  BOOST_TEST(!SessionTokenCodec(Keyring::parse(Keyring::generate_file(), "k")).is_authentic(value));
  std::size_t authentic_count = 0;
  for (std::size_t index = 0; index < value.size(); ++index) {
    BOOST_TEST(!codec.is_authentic(value.substr(0, index)));
    std::string altered = value;
    for (int byte = 0; byte < 256; ++byte) {
      altered[index] = static_cast<char>(byte);
      authentic_count += codec.is_authentic(altered) ? 1 : 0;
    }
  }
  BOOST_TEST(authentic_count == value.size());
}

BOOST_AUTO_TEST_CASE(truncated_session_record_fails_to_decode) {
  const SessionRecord record{.profile = Profile({.user = "ann", .attributes = {{"a", "b"}}}, {})};
  const std::string bytes = record.encode();
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    BOOST_TEST(!SessionRecord::decode(bytes.substr(0, size)));
  }
  const std::string longer = bytes + "a later release's field";
  BOOST_TEST((SessionRecord::decode(longer).value_or(record).encode() == longer));
}

BOOST_AUTO_TEST_CASE(merge_bounds_deleted_entries) {
  SessionData deletions;
  for (int number = 0; number < 5000; ++number) {
    deletions.entries[std::to_string(number)].written_at = WallTime(Duration(number));
  }
  SessionData data;
  data.merge(deletions);
  BOOST_TEST((data.entries.size() == 1000 && data.entries.contains("4000")));
}

BOOST_AUTO_TEST_CASE(key_file_accepts_bom_and_any_line_ending) {
  TempDir directory;
  for (const auto& [line_end, file_end] : {std::pair{"\r\n", ""}, {"\r", ""}, {"\r", "\n"}}) {
    std::string saved = std::string("\xEF\xBB\xBF# A comment") + line_end + line_end;
    for (const char character : kKeyFile) {
      saved += character == '\n' ? std::string(" ") + line_end : std::string(1, character);
    }
    const Keyring loaded = Keyring::load(directory.write("k", saved + file_end, 0640));
    BOOST_TEST(loaded.unseal("", keys.seal("", "x")).has_value());
  }
}

BOOST_AUTO_TEST_CASE(invalid_key_file_error_has_line_number_and_no_secret) {
  const std::string valid(kKeyFile);
  BOOST_TEST(get_key_file_error("hello").starts_with("k:1: not a key file"));
  BOOST_TEST(
      get_key_file_error("sessiongate-keys 2").starts_with("k:1: written by a later release"));
  BOOST_TEST(get_key_file_error(valid + "key 2 MTEx").starts_with("k:5: the secret is damaged"));
  BOOST_TEST(get_key_file_error(valid + "MTExMTEx").find("MTEx") == std::string::npos);
  for (std::size_t size = 0; size < valid.size() - 1; ++size) {
    BOOST_TEST(get_key_file_error(valid.substr(0, size)).starts_with("k"));
  }
  TempDir directory;
  const std::string path = directory.write("k", valid, 0644);
  BOOST_TEST(capture_config_error([&] { Keyring::load(path); }).ends_with("chmod o-rwx " + path));
}

BOOST_AUTO_TEST_CASE(error_lists_every_invalid_option) {
  for (const char* server : {"", "::1", "host:", "host:0", "host:70000", "host:1x", "[::1",
                             "[::1]x", "a b:1", "unix:relative", "memcached://host:1"}) {
    BOOST_TEST(validate_servers({server}).has_value(), server);
  }
  BOOST_TEST(!validate_servers({"a", "a:1", "[::1]", "unix:/a", "/b"}));
  BOOST_TEST(validate_servers({"Host", "host:11211"}).value_or("").find("twice") !=
             std::string::npos);

  Options options;
  options.servers = {};
  options.key_namespace = "a b";
  options.limits.idle_timeout = {};
  const std::string error =
      capture_config_error([&] { SessionStore(options, SessionStore::MaintenanceMode::kInline); });
  for (const char* name : {"key_file", "servers", "key_namespace", "limits"}) {
    BOOST_TEST(error.find(name) != std::string::npos);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
