orrery_layer(report AS_ONE COLD USES core LINKS Boost::boost ZLIB::ZLIB)

# The pages' style and scripts are compiled in, each as a string that is named after its file.
set(assets "")
foreach(asset IN ITEMS page.css common.js timeline_data.js timeline.js shards.js sweep.js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS html/${asset})
  file(READ html/${asset} text)
  string(MAKE_C_IDENTIFIER ${asset} name)
  string(APPEND assets "constexpr std::string_view ${name} = R\"asset(${text})asset\";\n")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/report/assets.inc CONTENT "@assets@" @ONLY)
