"""PyTorch's profile, as the Python worker reads it."""

import torch
from runoff_worker import recording
from runoff_worker.pytorch.profiling import record_calls
from runoff_worker.recording import ProfileRequest, RecordedCall, Step, TimedStep


def test_only_outermost_operators_count_and_the_warmup_does_not(tmp_path):
    layers = [
        torch.nn.Conv2d(3, 4, 3),
        torch.nn.BatchNorm2d(4),
        torch.nn.Linear(6, 6),
        torch.nn.Flatten(),
        torch.nn.Linear(144, 2),
    ]
    module, x = torch.nn.Sequential(*layers).eval(), torch.ones(1, 3, 8, 8)
    first_calls = iter([torch.neg, torch.neg])
    request = ProfileRequest(str(tmp_path), warmup=2, min_calls=3, max_calls=9)
    with torch.inference_mode():
        calls = record_calls(lambda: next(first_calls, module)(x), request, "cpu")
    assert len(calls) == 3
    types = ["Conv", "BatchNormalization", "MatMul", "aten::flatten", "Gemm"]
    for call in calls:
        assert [timed.step.op_type for timed in call.steps] == types
        assert sum(timed.time_ns for timed in call.steps) <= call.call_ns
    assert recording.placement_in(calls[0]) == {"cpu": dict.fromkeys(types, 1)}
    assert not list(tmp_path.iterdir())


def test_calls_that_take_different_branches_share_one_list_of_steps(monkeypatch):
    add, neg = Step("aten::add", "Add", "cpu"), Step("aten::neg", "Neg", "cpu")
    calls = [
        RecordedCall(20, [TimedStep(add, 1, 2), TimedStep(add, 4, 3)]),
        RecordedCall(30, [TimedStep(neg, 1, 5), TimedStep(add, 7, 4)]),
    ]
    reply = recording.recording_reply(calls)
    assert [step["name"] for step in reply["steps"]] == [
        "aten::add 1",
        "aten::add 2",
        "aten::neg 1",
    ]
    assert [sample["times_ns"] for sample in reply["samples"]] == [[2, 3, 0], [4, 0, 5]]
    monkeypatch.setattr(recording, "MAX_RECORDED_TIMES", 3)
    assert len(recording.recording_reply(calls)["samples"]) == 1
