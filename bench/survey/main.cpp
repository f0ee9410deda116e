// weir_survey [WORD...] times all of the library, or the cells whose names hold every word, such as
// `weir_survey Engine peek`.

#include <exception>
#include <iostream>

#include "survey/survey.hpp"

int main(int argc, char** argv) {
  namespace bench = weir::bench;
  try {
    const bench::Report choice({argv + 1, argv + argc});
    bench::operation_table(choice);
    bench::key_table(choice);
    bench::large_store_table(choice);
    bench::policy_table(choice);
    bench::loading_table(choice);
    bench::waiter_table(choice);
  } catch (const std::exception& error) {
    std::cerr << "weir_survey: " << error.what() << '\n';
    return 1;
  }
}
