#include "tests/support/failure.h"

#include <boost/test/framework.hpp>
#include <boost/test/results_collector.hpp>
#include <exception>
#include <iostream>

namespace sessiongate::test {
namespace {

bool has_test_failed() {
  namespace boost_test = boost::unit_test;
  if (!boost_test::framework::test_in_progress()) return false;
  const auto test = boost_test::framework::current_test_case_id();
  return std::uncaught_exceptions() > 0 ||
         boost_test::results_collector.results(test).p_assertions_failed > 0;
}

}  // namespace

void print_log_on_failure(std::string_view title, std::string_view log) {
  constexpr std::size_t kMaxLogBytes = 3000;
  if (log.empty() || !has_test_failed()) return;
  if (log.size() > kMaxLogBytes) log.remove_prefix(log.size() - kMaxLogBytes);
  std::cout << "--- " << title << ":\n" << log << "---\n" << std::flush;
}

}  // namespace sessiongate::test
