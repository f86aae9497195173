orrery_layer(study USES core workload network system scenario LINKS ${ORRERY_CMINPACK})
