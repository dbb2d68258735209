#include "module/cli/report.h"

#include <fmt/format.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <nlohmann/json.hpp>
#include <thread>

#include "lib/base/text.h"
#include "module/base/time_text.h"

namespace sessiongate {
namespace {

struct JsonCellVisitor {
  nlohmann::ordered_json operator()(std::monostate /*unused*/) const { return nullptr; }
  nlohmann::ordered_json operator()(std::chrono::system_clock::time_point time) const {
    return format_iso_time(time);
  }
  nlohmann::ordered_json operator()(const auto& value) const { return value; }
};

struct TextCellVisitor {
  std::string operator()(std::monostate /*unused*/) const { return ""; }
  std::string operator()(const std::string& text) const { return text; }
  std::string operator()(const std::vector<std::string>& texts) const { return join(texts, ","); }
  std::string operator()(bool flag) const { return flag ? "yes" : "no"; }
  std::string operator()(std::int64_t number) const { return std::to_string(number); }
  std::string operator()(std::chrono::system_clock::time_point time) const {
    return format_iso_time(time);
  }
};

void print_json(const std::vector<std::string>& columns,
                const std::vector<std::vector<Cell>>& rows) {
  auto objects = nlohmann::ordered_json::array();
  for (const std::vector<Cell>& row : rows) {
    auto& object = objects.emplace_back();
    for (std::size_t index = 0; index < row.size(); ++index) {
      object[columns.at(index)] = std::visit(JsonCellVisitor(), row[index]);
    }
  }
  fmt::print("{}\n", objects.dump(2));
}

void print_table(const std::vector<std::string>& columns,
                 const std::vector<std::vector<Cell>>& rows) {
  std::vector<std::vector<std::string>> lines(1);
  for (const std::string& column : columns) {
    lines[0].push_back(boost::algorithm::to_upper_copy(column));
  }
  for (const std::vector<Cell>& row : rows) {
    auto& line = lines.emplace_back();
    for (const Cell& cell : row) {
      const std::string text = std::visit(TextCellVisitor(), cell);
      line.push_back(text.empty() ? "-" : text);
    }
  }
  std::vector<std::size_t> widths(columns.size());
  for (const auto& line : lines) {
    for (std::size_t index = 0; index + 1 < line.size(); ++index) {
      widths.at(index) = std::max(widths.at(index), line[index].size() + 2);
    }
  }
  for (const auto& line : lines) {
    for (std::size_t index = 0; index < line.size(); ++index)
      fmt::print("{:<{}}", line[index], widths[index]);
    fmt::print("\n");
  }
}

}  // namespace

void confirm_revocation(const RevocationResult& revocation) {
  std::this_thread::sleep_for(revocation.effective_after);
  if (revocation.unconfirmed) {
    throw CommandUnconfirmed("the revocation of the sessions is unconfirmed: " +
                             revocation.unconfirmed->reason + "; fix that and run this again");
  }
}

void print_listing(const Arguments& arguments, const std::vector<std::string>& columns,
                   const std::vector<std::vector<Cell>>& rows) {
  (arguments.has_value(kJsonFlag.name) ? print_json : print_table)(columns, rows);
}

}  // namespace sessiongate
