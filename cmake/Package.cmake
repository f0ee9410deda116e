# What `make package` builds with CPack. `cmake --install` leaves out the files that are added here.

# Puts the copyright files of the Debian packages named, whose code is compiled in, among a package's documents.
function(install_notices component package)
  set(folder ${CMAKE_INSTALL_DATADIR}/doc/${package})
  install(FILES packaging/NOTICE DESTINATION ${folder} RENAME copyright COMPONENT ${component} EXCLUDE_FROM_ALL)
  foreach(source IN LISTS ARGN)
    install(FILES /usr/share/doc/${source}/copyright DESTINATION ${folder}/third-party RENAME ${source}
      COMPONENT ${component} EXCLUDE_FROM_ALL)
  endforeach()
endfunction()

install_notices(program_notices weir
  libcli11-dev libfmt-dev libjs-chart.js libprotobuf-dev libspdlog-dev libxxhash-dev)
install_notices(library_notices libweir-dev libxxhash-dev)

# The prefix is /usr. An absolute /etc would escape any other prefix, and overwrite the rules of this machine.
set(debian_only COMPONENT debian EXCLUDE_FROM_ALL)
install(FILES examples/rules.yaml DESTINATION ../etc/weir ${debian_only})
install(FILES packaging/debian/default DESTINATION ../etc/default RENAME weir PERMISSIONS OWNER_READ OWNER_WRITE
  ${debian_only})
install(FILES packaging/debian/weir.service DESTINATION lib/systemd/system ${debian_only})
install_completions(zsh zsh/vendor-completions _weir ${debian_only})

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/PackageContents.cmake)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The weir project <weir@example.invalid>")
set(CPACK_PACKAGE_FILE_NAME weir-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
# Whatever the umask.
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_ARCHIVE_COMPONENT_INSTALL ON)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_DEBIAN_SERVER_PACKAGE_NAME weir)
set(CPACK_DEBIAN_SERVER_PACKAGE_SECTION net)
set(CPACK_DEBIAN_SERVER_DESCRIPTION "The server, its systemd service and its command-line tools.")
set(CPACK_DEBIAN_SERVER_PACKAGE_SHLIBDEPS ON)
# procps has the kill that reloads the service.
set(CPACK_DEBIAN_SERVER_PACKAGE_DEPENDS "adduser, ca-certificates, procps, tzdata")
set(CPACK_DEBIAN_SERVER_PACKAGE_CONTROL_EXTRA conffiles postinst postrm prerm)
list(TRANSFORM CPACK_DEBIAN_SERVER_PACKAGE_CONTROL_EXTRA PREPEND ${PROJECT_SOURCE_DIR}/packaging/debian/)

set(CPACK_DEBIAN_DEV_PACKAGE_NAME libweir-dev)
set(CPACK_DEBIAN_DEV_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEV_DESCRIPTION "The C++20 headers, static libraries and CMake package.")
set(CPACK_DEBIAN_DEV_PACKAGE_DEPENDS "libstdc++-12-dev | libstdc++-dev")
# For weir::rules and weir::redis.
set(CPACK_DEBIAN_DEV_PACKAGE_RECOMMENDS "libcctz-dev, libhiredis-dev, libssl-dev, libyaml-cpp-dev, tzdata")

include(CPack)

foreach(component program program_notices debian)
  cpack_add_component(${component} GROUP server)
endforeach()
foreach(component library library_notices)
  cpack_add_component(${component} GROUP dev)
endforeach()
