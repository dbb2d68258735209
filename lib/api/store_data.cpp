#include "lib/api/store_impl.h"
#include "sessiongate/store.h"

namespace sessiongate {
namespace {

std::variant<Saved, Refused, NoSession, Unavailable> to_public_result(
    const DataWriteResult& written) {
  if (const auto* refused = std::get_if<Refused>(&written)) return *refused;
  if (const auto* unavailable = std::get_if<Unavailable>(&written)) return *unavailable;
  if (std::holds_alternative<NoSession>(written)) return NoSession{};
  return Saved{};
}

}  // namespace

std::variant<std::string, NoValue, NoSession, Unavailable> Store::get(const Session& session,
                                                                      std::string_view name) const {
  auto outcome = get_all(session);
  if (const auto* unavailable = std::get_if<Unavailable>(&outcome)) return *unavailable;
  if (std::holds_alternative<NoSession>(outcome)) return NoSession{};
  auto entry = std::get<SessionValues>(outcome).extract(std::string(name));
  if (entry.empty()) return NoValue{};
  return std::move(entry.mapped());
}

std::variant<SessionValues, NoSession, Unavailable> Store::get_all(const Session& session) const {
  return impl_->sessions.read_data(session);
}

std::variant<Saved, Refused, NoSession, Unavailable> Store::set(const Session& session,
                                                                std::string_view name,
                                                                std::string_view value) const {
  return to_public_result(impl_->sessions.write_data(session, name, value));
}

std::variant<Saved, Refused, NoSession, Unavailable> Store::erase(const Session& session,
                                                                  std::string_view name) const {
  return to_public_result(impl_->sessions.write_data(session, name, std::nullopt));
}

}  // namespace sessiongate
