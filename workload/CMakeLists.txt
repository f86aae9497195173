orrery_layer(workload USES core LINKS Boost::headers protobuf::libprotobuf simdjson::simdjson)

set(wire ${PROJECT_BINARY_DIR}/generated/workload/traces/chakra/trace.pb)
add_custom_command(
  OUTPUT ${wire}.cc ${wire}.h
  COMMAND protobuf::protoc --proto_path=${PROJECT_SOURCE_DIR} --cpp_out=${PROJECT_BINARY_DIR}/generated workload/traces/chakra/trace.proto
  DEPENDS traces/chakra/trace.proto)
target_sources(orrery_workload PRIVATE ${wire}.cc ${wire}.h)
set_source_files_properties(${wire}.cc PROPERTIES COMPILE_OPTIONS "-w;-DNDEBUG")
