#pragma once

#include <orrery/orrery.h>

orrery::network::TierKind bus_tier();
orrery::network::BackendKind one_at_a_time_backend();
orrery::system::Algorithm parameter_server();
orrery::workload::WorkloadKind solver_workload();
orrery::workload::ScheduleKind serial_schedule();
