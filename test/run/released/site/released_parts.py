"""A Driver and a Controller written against the first release. They must keep working with no edit."""

import numpy as np

from fibril_simulation.components import Controller, ControllerKernel, Driver, DriverKernel, Field, parse_number


class Lagging(Driver):
    share: float = 0.1

    @classmethod
    def build(cls, endpoints):
        return LaggingKernel(endpoints)


class LaggingKernel(DriverKernel):
    def __init__(self, endpoints):
        context = endpoints[0].context
        self.data, self.dofs = context.data, [context.model.jnt_dofadr[each.joint] for each in endpoints]
        self.share = np.array([each.driver.share for each in endpoints])
        self.target, self.applied, self.working = np.zeros(len(endpoints)), np.zeros(len(endpoints)), True
        self.random = context.random("ripple")

    def set_fault(self, index, fault):
        self.working = fault == "none"

    def apply(self):
        self.applied += self.share * (self.target * self.working - self.applied) + self.random.normal(0, 1e-3)
        self.data.qfrc_applied[self.dofs] = self.applied

    def force(self):
        return self.applied.copy()


class Follower(Controller):
    actuator: str
    encoder: str
    gain: float = 1.0

    def build(self, context):
        return FollowerKernel(self, context)


class FollowerKernel(ControllerKernel):
    def __init__(self, settings, context):
        (self.port,) = context.drive([settings.actuator], "actuator")
        self.encoder, self.gain, self.goal = context.device(settings.encoder, "encoder"), settings.gain, 0.0
        self.publish = context.output("error", "error", [Field("error", unit="rad")])
        context.accept("goal", "number", parse_number, self.set_goal)

    def set_goal(self, goal):
        self.goal = goal

    def run(self, tick):
        if self.encoder.data is not None:
            error = self.goal - float(self.encoder.data[0])
            self.port.send(self.gain * error)
            self.publish(tick, np.array([error]))
