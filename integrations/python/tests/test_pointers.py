"""The path of CUDA tensors, with host memory for the GPU's and a CPU plan behind `DevicePlan`."""

import jpype
import pytest
import torch

import lathe
from lathe import _jvm, _runner, _tensors
from networks import assert_agrees, awkward_views, call

STREAM = 0x7F12_3456_7890


class HostAsGpu(_runner.Gpu):
    device = torch.device("cpu")

    def holds(self, tensor):
        return True

    def stream(self):
        return STREAM


class StandIn:
    """Reads and writes only through the addresses that it is given, as a GPU would."""

    def __init__(self, plan):
        self.plan = plan
        self.calls = []
        self.questions = 0
        self.refuses = False
        self.overflows = False
        self.waits = []

    def outputTypes(self, types):
        self.questions += 1
        if self.refuses:
            raise _jvm.java_class("io.lathe.error.UnsupportedModelException")("not on the GPU")
        zeros = _jvm.java_class("io.lathe.tensor.Tensor").zeros
        inputs = ((name, zeros(t.dataType(), t.shape().get())) for name, t in types.items())
        outputs = self.plan.run(_tensors.java_map(inputs)).asMap()
        return _tensors.java_map((name, each.type()) for name, each in outputs.items())

    def enqueue(self, inputs, outputs, stream):
        def view(tensor):
            assert tensor.address() % 16 == 0
            segments = _jvm.java_class("java.lang.foreign.MemorySegment")
            size = tensor.dataType().byteSize(tensor.shape().size())
            memory = segments.reinterpret(segments.ofAddress(tensor.address()), size)
            wrap = _jvm.java_class("io.lathe.tensor.Tensor").wrap
            return wrap(tensor.dataType(), tensor.shape(), memory)

        results = self.plan.run(_tensors.java_map((k, view(v)) for k, v in inputs.items()))
        for name, result in results.asMap().items():
            assert outputs[name].type() == result.type()
            segments = _jvm.java_class("java.lang.foreign.MemorySegment")
            segments.copyFrom(view(outputs[name]).data(), result.data())
        self.calls.append((inputs["image"].address(), outputs["output.logits"].address(), stream))

    def synchronize(self, stream):
        self.waits.append(stream)
        if self.overflows:
            raise _jvm.java_class("io.lathe.error.OutOfRangeException")("out of range")

    def run(self, inputs):
        return self.plan.run(inputs)


@pytest.fixture
def loaded(bundle):
    return lathe.load(bundle, check_new_shapes=False)


@pytest.fixture
def device(loaded):
    stand_in = StandIn(loaded._plan.runner._plan)
    proxy = jpype.JProxy("io.lathe.plan.DevicePlan", inst=stand_in)
    plan = jpype.JObject(proxy, _jvm.java_class("io.lathe.plan.DevicePlan"))
    loaded._plan.runner = _runner.Runner(plan, loaded._plan.interface, HostAsGpu())
    return stand_in


def test_the_callers_own_tensors_and_stream_reach_the_plan(loaded, device):
    case = call(2)
    result = loaded(case.args, **case.kwargs)
    assert device.calls == [(case.args.data_ptr(), result.logits.data_ptr(), STREAM)]


def test_values_addresses_and_shapes_may_change_and_types_are_asked_once(loaded, device, module):
    cases = [call(1 + seed % 2, seed=seed) for seed in range(6)]
    for case in cases * 2:
        assert_agrees(loaded, module, case)
        case.args.mul_(-2)
    for view in awkward_views(cases[1].args).values():
        assert_agrees(loaded, module, lathe.Case(view, cases[1].kwargs))
    assert (len(device.calls), device.questions) == (17, 2)


def test_a_call_that_the_gpu_refuses_goes_through_the_host(loaded, device, module):
    device.refuses = True
    with pytest.warns(UserWarning, match="host memory"):
        assert_agrees(loaded, module, call(2))
    assert device.calls == []


def test_so_does_a_plan_that_is_not_wholly_on_the_gpu(loaded, module):
    loaded._plan.runner._gpu = HostAsGpu()
    with pytest.warns(UserWarning, match="host memory"):
        assert_agrees(loaded, module, call(2))


def test_pointers_never_go_to_another_gpu(loaded, device, module):
    system = _jvm.java_class("java.lang.System")
    system.setProperty("lathe.cuda.device", "1")
    try:
        with pytest.raises(lathe.BadInputError, match="first visible GPU"):
            assert_agrees(loaded, module, call(2))
    finally:
        system.clearProperty("lathe.cuda.device")


def test_a_queued_failure_is_raised_by_the_next_wait(loaded, device):
    case = call(2)
    loaded.synchronize()
    assert device.waits == []
    loaded(case.args, **case.kwargs)
    assert device.waits == [STREAM], "outputs that go to the host are waited for"
    device.overflows = True
    with pytest.raises(lathe.OutOfRangeError, match="out of range"):
        loaded.synchronize()
    assert device.waits == [STREAM, STREAM]
