orrery_layer(study AS_ONE USES core workload network system scenario LINKS ${ORRERY_CMINPACK})
