orrery_layer(system USES core workload network LINKS Boost::headers pugixml::pugixml)
