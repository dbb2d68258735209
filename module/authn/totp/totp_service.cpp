#include "module/authn/totp/totp_service.h"

#include <fmt/core.h>
#include <liboath/oath.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <memory>

#include "lib/base/text.h"
#include "lib/http/url.h"
#include "module/base/sealed_form.h"

namespace sessiongate {
namespace {

constexpr std::size_t kSeedBytes = 24;
constexpr std::size_t kSecretBytes = 20;
constexpr std::size_t kCodeDigits = 6;
constexpr std::size_t kMaxClockSkewSteps = 1;
constexpr std::string_view kTicketPurpose = "enrolment";
constexpr std::chrono::minutes kTicketTtl{30};
constexpr std::size_t kRecoveryCodeCount = 10;
constexpr int kFailuresBeforeBackoff = 5;
constexpr std::chrono::seconds kInitialBackoff{30};
constexpr int kMaxBackoffExponent = 10;

constexpr Denied kWrongCode{"wrong_code"};
constexpr std::string_view kWhereUser = " WHERE name = :name AND source = :source";

SqlParameters make_user_parameters(const Identity& user, SqlParameters parameters = {}) {
  parameters.insert({{"name", user.user}, {"source", user.source}});
  return parameters;
}

std::string get_owner_key(const Identity& user) { return user.source + '\n' + user.user + '\n'; }

void initialize_oath() {
  static const int init_status = oath_init();
  if (init_status != OATH_OK) throw std::runtime_error(oath_strerror(init_status));
}

std::string encode_base32(std::string_view bytes) {
  initialize_oath();
  char* text = nullptr;
  std::size_t size = 0;
  if (oath_base32_encode(bytes.data(), bytes.size(), &text, &size) != OATH_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<char, decltype(&std::free)> owner(text, &std::free);
  return {text, size};
}

// Authenticator apps show "123 456", and users type the space.
std::string normalize_code(std::string_view code) {
  std::string normalized = to_lower_case(code);
  std::erase_if(normalized, [](char c) { return (c < '0' || c > '9') && (c < 'a' || c > 'z'); });
  return normalized;
}

// Returns the time step for which `code` is valid, within kMaxClockSkewSteps of the current one.
std::optional<std::uint64_t> find_time_step(const std::string& secret, const std::string& code) {
  initialize_oath();
  std::uint64_t step = 0;
  if (code.size() != kCodeDigits ||
      oath_totp_validate3(secret.data(), secret.size(), std::time(nullptr),
                          OATH_TOTP_DEFAULT_TIME_STEP_SIZE, OATH_TOTP_DEFAULT_START_TIME,
                          kMaxClockSkewSteps, nullptr, &step, code.c_str()) < 0) {
    return std::nullopt;
  }
  return step;
}

// Such as "k7dq-m2xw-p4ra": 60 bits.
RecoveryCodes generate_recovery_codes() {
  RecoveryCodes codes(kRecoveryCodeCount);
  for (std::string& code : codes) {
    code = to_lower_case(encode_base32(generate_random_bytes(10)))
               .substr(0, 12)
               .insert(8, "-")
               .insert(4, "-");
  }
  return codes;
}

// An attacker at this step already has the password, so the backoff keeps doubling, up to 8.5
// hours.
std::chrono::seconds compute_backoff(int failure_count) {
  if (failure_count < kFailuresBeforeBackoff) return {};
  return kInitialBackoff *
         (1 << std::min(failure_count - kFailuresBeforeBackoff, kMaxBackoffExponent));
}

}  // namespace

// The database stores only the seed. Without the key file, a database dump cannot generate codes.
std::string TotpService::derive_secret(const Identity& user, std::string_view seed) const {
  const auto digest = keys_.compute_digest("totp", get_owner_key(user).append(seed));
  return {digest.begin(), digest.begin() + kSecretBytes};
}

// Each hash ends with a space, which delimits the hashes in the column.
std::string TotpService::hash_recovery_code(const Identity& user, std::string_view code) const {
  const auto digest = keys_.compute_digest("recovery", get_owner_key(user) + normalize_code(code));
  return to_base64(std::string(digest.begin(), digest.end())) + ' ';
}

std::string TotpService::format_recovery_column(const Identity& user,
                                                const RecoveryCodes& codes) const {
  std::string column;
  for (const std::string& code : codes) column += hash_recovery_code(user, code);
  return column;
}

std::optional<std::string> TotpService::extract_seed(const Identity& user,
                                                     std::string_view ticket) const {
  const std::optional<Form> opened = unseal_form(keys_, kTicketPurpose, ticket);
  if (!opened || (*opened)["owner"] != get_owner_key(user)) return std::nullopt;
  return std::string((*opened)["seed"]);
}

SecondFactorStatus TotpService::get_status(const Identity& user) {
  const std::vector<SqlRow> rows = database_.select_rows(
      fmt::format("SELECT recovery_hashes FROM sessiongate_second_factors{}", kWhereUser),
      make_user_parameters(user));
  if (rows.empty()) return {};
  return {true, static_cast<std::size_t>(std::ranges::count(rows.front().at(0), ' '))};
}

Enrolment TotpService::begin_enrolment(const Identity& user, std::string_view issuer,
                                       std::string_view ticket) const {
  Enrolment enrolment{{}, {}, std::string(ticket)};
  std::optional<std::string> seed = extract_seed(user, ticket);
  if (!seed) {
    seed = to_base64(generate_random_bytes(kSeedBytes));
    enrolment.ticket = seal_form(keys_, kTicketPurpose,
                                 {{"owner", get_owner_key(user)}, {"seed", *seed}}, kTicketTtl);
  }
  enrolment.secret = encode_base32(derive_secret(user, *seed));
  enrolment.uri = fmt::format("otpauth://totp/{0}:{1}?secret={2}&issuer={0}",
                              percent_encode(issuer), percent_encode(user.user), enrolment.secret);
  return enrolment;
}

std::variant<RecoveryCodes, Denied> TotpService::confirm_enrolment(const Identity& user,
                                                                   std::string_view ticket,
                                                                   std::string_view code) {
  const std::optional<std::string> seed = extract_seed(user, ticket);
  if (!seed) return Denied{"stale_ticket"};
  const auto step = find_time_step(derive_secret(user, *seed), normalize_code(code));
  if (!step) return kWrongCode;
  std::variant<RecoveryCodes, Denied> result = Denied{"already_enrolled"};
  database_.run_transaction([&](SqlConnection& connection) {
    const std::string enrolled =
        fmt::format("SELECT name FROM sessiongate_second_factors{}", kWhereUser);
    if (!connection.select_rows(enrolled, make_user_parameters(user)).empty()) return;
    const RecoveryCodes codes = generate_recovery_codes();
    connection.execute_statement(
        "INSERT INTO sessiongate_second_factors (name, source, totp_seed, totp_step, "
        "recovery_hashes, wrong_codes, last_wrong_code) VALUES (:name, :source, :seed, :step, "
        ":hashes, 0, 0)",
        make_user_parameters(user, {{"seed", *seed},
                                    {"step", std::to_string(*step)},
                                    {"hashes", format_recovery_column(user, codes)}}));
    result = codes;
  });
  return result;
}

std::variant<CodeAccepted, Denied, TooManyCodes> TotpService::verify_code(const Identity& user,
                                                                          std::string_view code) {
  std::variant<CodeAccepted, Denied, TooManyCodes> result = Denied{"not_enrolled"};
  database_.run_transaction([&](SqlConnection& connection) {
    const auto update_row = [&](std::string_view assignments, SqlParameters values) {
      connection.execute_statement(
          fmt::format("UPDATE sessiongate_second_factors SET {}{}", assignments, kWhereUser),
          make_user_parameters(user, std::move(values)));
    };
    const std::vector<SqlRow> rows = connection.select_rows(
        fmt::format("SELECT totp_seed, totp_step, recovery_hashes, wrong_codes, last_wrong_code "
                    "FROM sessiongate_second_factors{}",
                    kWhereUser),
        make_user_parameters(user));
    if (rows.empty()) return;
    const SqlRow& row = rows.front();

    // A recovery code is too long to brute-force, so it bypasses a backoff that an attacker has
    // caused.
    std::string hashes = row.at(2);
    const std::string hash = hash_recovery_code(user, code);
    if (const std::size_t offset = hashes.find(hash); offset != std::string::npos) {
      update_row("recovery_hashes = :hashes, wrong_codes = 0",
                 {{"hashes", hashes.erase(offset, hash.size())}});
      result = CodeAccepted{.was_recovery_code = true};
      return;
    }
    const StoredTime now = get_current_stored_time();
    const std::chrono::seconds backoff = compute_backoff(std::stoi(row.at(3)));
    const StoredTime backoff_end = parse_time_column(row.at(4)) + backoff;
    const auto step = find_time_step(derive_secret(user, row.at(0)), normalize_code(code));
    if (backoff.count() > 0 && now < backoff_end) {
      result = TooManyCodes{backoff_end - now};
    } else if (step && *step > std::stoull(row.at(1))) {
      update_row("totp_step = :step, wrong_codes = 0", {{"step", std::to_string(*step)}});
      result = CodeAccepted{};
    } else {
      update_row("wrong_codes = wrong_codes + 1, last_wrong_code = :now",
                 {{"now", format_time_column(now)}});
      result = kWrongCode;
    }
  });
  return result;
}

RecoveryCodes TotpService::renew_recovery_codes(const Identity& user) {
  RecoveryCodes codes = generate_recovery_codes();
  database_.run_transaction([&](SqlConnection& connection) {
    if (connection.execute_statement(
            fmt::format("UPDATE sessiongate_second_factors SET recovery_hashes = :hashes{}",
                        kWhereUser),
            make_user_parameters(user, {{"hashes", format_recovery_column(user, codes)}})) == 0) {
      codes.clear();
    }
  });
  return codes;
}

bool TotpService::remove_enrolment(const Identity& user) {
  return database_.execute_statement(
             fmt::format("DELETE FROM sessiongate_second_factors{}", kWhereUser),
             make_user_parameters(user)) > 0;
}

}  // namespace sessiongate
