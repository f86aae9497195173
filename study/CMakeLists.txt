orrery_layer(study USES core workload network system scenario)
