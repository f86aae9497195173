orrery_layer(api COLD USES scenario study report)
set_target_properties(orrery_api PROPERTIES EXPORT_NAME orrery)

install(TARGETS orrery_api orrery_study orrery_scenario orrery_report orrery_system orrery_network orrery_workload orrery_core
        EXPORT orrery INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/orrery)
install(EXPORT orrery NAMESPACE orrery:: FILE targets.cmake DESTINATION ${package})
include(CMakePackageConfigHelpers)
write_basic_package_version_file(orrery-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ../cmake/orrery-config.cmake ../cmake/dependencies.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/orrery-config-version.cmake
        DESTINATION ${package})

install(CODE "
  set(search_path \"${PROJECT_SOURCE_DIR};${PROJECT_BINARY_DIR}/generated\")
  set(staging \"${CMAKE_CURRENT_BINARY_DIR}/include/orrery\")
  set(include_folder \"${CMAKE_INSTALL_INCLUDEDIR}\")")
install(SCRIPT ../cmake/install-headers.cmake)
