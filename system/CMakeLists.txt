orrery_layer(system USES core workload network LINKS Boost::headers pugixml::pugixml)

# The engine calls the block runner at nearly every event, so the two are compiled together.
file(GLOB event_loop CONFIGURE_DEPENDS engine/*.cc collapse/*.cc)
set_source_files_properties(${event_loop} PROPERTIES UNITY_GROUP system_engine)
