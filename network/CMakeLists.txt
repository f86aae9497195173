orrery_layer(network USES core)
