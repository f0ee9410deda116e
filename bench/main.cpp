// weir_bench [WORD...] measures the rows whose names hold every word, such as `weir_bench keyed-1m refuse`.

#include <exception>
#include <iostream>

#include "rows.hpp"

int main(int argc, char** argv) {
  namespace bench = weir::bench;
  try {
    bench::Report report({argv + 1, argv + argc});
    bench::memory_rows(report);  // first, while this process has freed nothing
    bench::bucket_rows(report);
    bench::algorithm_rows(report);
    bench::policy_rows(report);
    bench::stall_rows(report);
    report.summarise();
  } catch (const std::exception& error) {
    std::cerr << "weir_bench: " << error.what() << '\n';
    return 1;
  }
}
