#include "text/units.hpp"

#include <gtest/gtest.h>

#include <initializer_list>
#include <string_view>
#include <tuple>
#include <utility>

#include "weir/error.hpp"

namespace weir::detail {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;

template <class Parser>
void expect_refusals(Parser parse, std::initializer_list<std::pair<std::string_view, std::string_view>> cases) {
  for (const auto& [text, cause] : cases) {
    try {
      parse(text);
      ADD_FAILURE() << "accepted " << text;
    } catch (const BadRequest& error) {
      EXPECT_PRED_FORMAT2(testing::IsSubstring, std::string(cause), error.what());
    }
  }
}

TEST(Units, DurationsAreExact) {
  const std::initializer_list<std::pair<std::string_view, Duration>> cases{
      {"0", 0s},          {"5s", 5s},
      {"1.5 min", 90s},   {"500ms", 500ms},
      {" 2H ", 2h},       {"1d", 24h},
      {".5s", 500ms},     {"1 week", days{7}},
      {"1m30s", 90s},     {"1 hour 1 Second", 3601s},
      {"10M", 10min},     {"250us", 250us},
      {"0.000001s", 1us}, {"1.100000000000000000000s", 1100ms}};
  for (const auto& [text, length] : cases) EXPECT_EQ(parse_duration(text).count(), length.count()) << text;
}

TEST(Units, ABadDurationNamesItsCause) {
  expect_refusals(parse_duration, {{"5", "needs a unit"},
                                   {"1m30", "needs a unit"},
                                   {"", "write it like"},
                                   {"1,5s", "write it like"},
                                   {"-5s", "negative"},
                                   {"5 secnds", "did you mean \"seconds\"?"},
                                   {"1 month", "give days"},
                                   {"0.0000001s", "finer than a microsecond"},
                                   {"0.0000000000000000000001s", "too many digits"},
                                   {"999999999999999999d", "too large"},
                                   {"99999999999999999999999999999999999999999s", "too large"}});
}

TEST(Units, CountsAreWholeNumbers) {
  EXPECT_EQ(parse_count("0"), 0);
  EXPECT_EQ(parse_count("010"), 10);
  EXPECT_EQ(parse_count("5.0"), 5);
  EXPECT_EQ(parse_count("1000000000000"), 1'000'000'000'000);
  expect_refusals(parse_count, {{"-10", "negative"},
                                {"1.5", "not a whole number"},
                                {"1.000", "not a whole number"},
                                {"1.5.0", "not a whole number"},
                                {"1,000", "digits alone"},
                                {"1e30", "digits alone"},
                                {"abc", "not a whole number"},
                                {"", "not a whole number"},
                                {"1000000000001", "10^12"}});
}

TEST(Units, RatesAreExact) {
  using enum Period::Unit;
  const std::initializer_list<std::tuple<std::string_view, int, Duration, Period::Unit>> cases{
      {"10/s", 10, 1s, plain},
      {"10/m", 10, 1min, plain},
      {"10 / 5 Seconds", 10, 5s, plain},
      {"10/1m30s", 10, 90s, plain},
      {"0/s", 0, 1s, plain},
      {"0.5/s", 1, 2s, plain},
      {"1.5/s", 3, 2s, plain},
      {"2.0/DAY", 2, 24h, plain},
      {"5/7d", 5, days{7}, plain},
      {"5/week", 5, days{7}, week},
      {"5/2 weeks", 5, days{14}, week},
      {"5/month", 5, std::chrono::months{1}, month},
      {"0.5/month", 1, std::chrono::months{2}, month}};
  for (const auto& [text, count, length, unit] : cases) {
    const Rate rate = parse_rate(text);
    EXPECT_EQ(rate.count, count) << text;
    EXPECT_EQ(rate.period.length().count(), length.count()) << text;
    EXPECT_EQ(rate.period.unit(), unit) << text;
  }
}

TEST(Units, ABadRateNamesItsCause) {
  expect_refusals(parse_rate, {{"10", "like 10/s"},
                               {"10r/s", "like 10/s"},
                               {"10/", "like 10/s"},
                               {"10/s/s", "like 10/s"},
                               {"10/5", "needs a unit"},
                               {"-1/s", "negative"},
                               {"10/minit", "unknown unit \"minit\"; did you mean \"min"},
                               {"10/1.5month", "whole"},
                               {"1000000000001/s", "10^12"}});
}

TEST(Units, SizesAreBinaryOrDecimal) {
  EXPECT_EQ(parse_bytes("512MiB"), 536'870'912U);
  EXPECT_EQ(parse_bytes("1.5 gb"), 1'500'000'000U);
  EXPECT_EQ(parse_bytes("4096"), 4096U);
  expect_refusals(parse_bytes, {{"1G", "unknown unit"}, {"1.5", "like 512MiB"}, {"9999999999TB", "too large"}});
}

}  // namespace
}  // namespace weir::detail
