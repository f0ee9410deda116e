target_sources(weir_server PRIVATE
  api.cpp
  editor.cpp
  every_second.cpp
  fleet.cpp
  history.cpp
  hot_keys.cpp
  listener.cpp
  publication.cpp
  reports.cpp
  rules_file.cpp
  seals.cpp
  secrets.cpp
  sections.cpp)
target_link_libraries(weir_server PRIVATE weir_web)
