#include "lib/base/text.h"
#include "lib/encoding/counter_record.h"
#include "lib/encoding/invalidation_record.h"
#include "lib/encoding/marker.h"
#include "lib/encoding/session_data.h"
#include "lib/encoding/session_record.h"
#include "lib/encoding/user_index.h"
#include "module/registry/instance_info.h"
#include "tests/fuzz/issued.h"
#include "tests/fuzz/target.h"

namespace sessiongate::fuzz {
namespace {

using Field = Profile::Field;

std::string get_issued_record() { return from_base64(kIssuedForm).value_or(""); }

void check_sealing(std::string_view input) {
  static const std::string kIssued = get_issued_record();
  const Keyring& keys = get_sample_keyring();
  require(keys.unseal(kPurpose, input).has_value() == (input == kIssued),
          "the record that was sealed opens, and no other");
  require(keys.unseal(input, kIssued).has_value() == (input == kPurpose),
          "a record opens only under its own key");
  require(keys.get_key_age(input) != Keyring::Age::kCurrent || input.starts_with("\1\1"),
          "only the current label counts as current");
  require(keys.unseal(kPurpose, keys.seal(kPurpose, input)) == input, "any bytes survive sealing");
}

void check_session(std::string_view input) {
  const std::optional<SessionRecord> record = SessionRecord::decode(input);
  if (!record) return;
  require(record->tombstone == input.starts_with('\2'), "a tombstone is never taken for a session");
  if (record->tombstone) {
    require(input.starts_with(SessionRecord::encode_tombstone(record->times.idle_expiry, 0)),
            "a tombstone keeps its time");
    return;
  }
  require(record->encode() == input, "a session is written back whole, with any later fields");
  require(input.find(record->profile.get_field(Field::kBrowser)) != std::string_view::npos,
          "a field lies within its record");
  for (const auto& [name, value] : record->profile.get_attributes()) {
    require(record->profile.get_attribute(name) == value, "both ways to read an attribute agree");
  }
}

void check_profile(std::string_view input) {
  const std::string text(input.substr(0, 256));
  const Identity identity{.user = text, .email = "e", .attributes = {{text, text}}};
  const Profile written(identity, {.browser = std::string(input), .remembered = true});
  const Profile read = Profile::decode(written.get_bytes()).value_or(Profile());
  require(read.get_field(Field::kUser) == text && read.get_field(Field::kGroups).empty() &&
              read.get_field(Field::kEmail) == "e" &&
              read.get_attributes() == identity.attributes && read.is_remembered() &&
              !read.has_second_factor(),
          "no field of a profile spills into another");
  require(is_printable_utf8(read.get_field(Field::kBrowser)), "a browser's name is fit to show");
  require(!Profile::decode(written.get_bytes().substr(0, written.get_bytes().size() - 1)),
          "a profile that was cut short is none");
}

SessionData make_sample_data() {
  return {{{"cart", {WallTime(Duration(7)), "3 pears"}}, {"erased", {WallTime(Duration(9)), {}}}}};
}

void check_session_data(std::string_view input) {
  const std::optional<SessionData> data = SessionData::decode(input);
  if (!data) return;
  require(SessionData::decode(data->encode()) == data, "session data survives being stored");
  SessionData left = *data;
  SessionData right = make_sample_data();
  left.merge(right);
  right.merge(*data);
  require(left == right, "copies merge to the same in either order");
}

void check_invalidation_log(std::string_view input) {
  const std::optional<InvalidationLog> invalidation_log = InvalidationLog::decode(input);
  if (!invalidation_log) return;
  InvalidationLog longer = *invalidation_log;
  const UserHash user_hash = {1};
  longer.append({&user_hash, 1});
  const auto invalidations = longer.get_entries_since(invalidation_log->position);
  require(!invalidations || (invalidations->size() == 1 && invalidations->front() == user_hash),
          "a feed's reader misses no change");
  require(longer.ring.size() <= InvalidationLog::kRingSize, "a feed stays bounded");
}

void check_marker(std::string_view input) {
  const std::optional<RepairMarker> marker = RepairMarker::decode(input);
  const std::size_t size = RepairMarker().encode().size();
  require(marker.has_value() == (input.size() >= size), "a marker needs all its bytes");
  if (!marker) return;
  std::string expected(input.substr(0, size));
  for (const std::size_t flag : {size - 2, size - 1}) expected[flag] = expected[flag] == 0 ? 0 : 1;
  require(marker->encode() == expected, "a marker is written back as it was read");
}

void check_instance_info(std::string_view input) {
  const InstanceInfo info = InstanceInfo::decode(Form(input));
  require(is_printable_utf8(info.id + info.name + info.keys + info.nodes + info.key_namespace +
                            info.cookie),
          "a gate's card is fit to show");
  const std::string text = info.encode();
  require(InstanceInfo::decode(Form(text)).encode() == text, "a gate's card survives being stored");
}

template <typename Stored>
void check_round_trip(std::string_view input, const char* property) {
  const std::optional<Stored> record = Stored::decode(input);
  require(!record || record->encode() == input, property);
}

void check_input(std::string_view input) {
  check_sealing(input);
  check_session(input);
  check_profile(input);
  check_session_data(input);
  check_invalidation_log(input);
  check_marker(input);
  check_instance_info(input);
  check_round_trip<UserIndex>(input, "an index is written back as it was read");
  check_round_trip<InvalidationLog>(input, "a feed is written back as it was read");
  check_round_trip<CounterRecord>(input, "a counter is written back as it was read");
}

std::vector<std::string> make_seeds() {
  const WallTime time(std::chrono::years(50));
  const Identity ann{"ann", {"staff"}, "Ann Ström", "ann@example.test", "ldap", {{"room", "4"}}};
  return {
      get_issued_record(),
      SessionRecord{.times = {time, time, time, time}, .profile = {ann, {"::1", "curl"}}}.encode(),
      SessionRecord::encode_tombstone(time, 40),
      make_sample_data().encode(),
      UserIndex{{{{}, time, time}, {{}, time, time}}}.encode(),
      InvalidationLog{.position = {{1}, 2}, .ring = {{3}, {4}}}.encode(),
      CounterRecord{.expires_at = time, .count = 2, .writers = {{1}, {2}}}.encode(),
      RepairMarker{.owner = {1}, .due_at = time, .fully_replicated = true}.encode(),
      "id=a&name=g%C3%A4te+1&keys=key+1&nodes=a%3A1&namespace=sg&cookie=c"};
}

}  // namespace

const Target kRecords = {"records", check_input, make_seeds};

}  // namespace sessiongate::fuzz
