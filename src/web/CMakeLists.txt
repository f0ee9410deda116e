include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)

# Its licence notice is at its top, and goes wherever it does.
find_file(WEIR_CHART_JS chart.min.js PATH_SUFFIXES share/javascript/chart.js REQUIRED
  DOC "chart.min.js of Chart.js 3, from Debian's libjs-chart.js")

set(patterns *.css *.html *.js *.svg)
list(TRANSFORM patterns PREPEND ${PROJECT_SOURCE_DIR}/web/)
file(GLOB_RECURSE web_files CONFIGURE_DEPENDS ${patterns})

add_library(weir_web STATIC files.cpp)
weir_defaults(weir_web)
weir_embed(weir_web web_files.inc ${web_files} ${WEIR_CHART_JS})
