"""The platforms' end reasons, and their less usual payloads."""

import re
from pathlib import Path
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from secondear.records.ending import end_reason, in_words
from tests.payloads import ELEVENLABS, START_S, retell_call
from tests.properties.damage import as_json, damaged_json, seeded
from tests.properties.documents import attributes
from tests.properties.test_logs import check_import, imported
from tests.properties.test_requests import hooked

# Retell's reasons by ours. All others begin with "error_", and are errors.
RETELL = {
    "user_stop": "user_hangup user_requested_dnc user_requested_callback",
    "agent_stop": "agent_hangup",
    "ended": "manual_stopped",
    "transfer": "call_transfer transfer_bridged call_take_over",
    "voicemail": "voicemail_reached ivr_reached",
    "silence": "inactivity",
    "timeout": "max_duration_reached",
    "no_answer": """dial_busy dial_failed dial_no_answer invalid_destination marked_as_spam user_declined
        error_user_not_joined registered_call_timeout""",
    "infrastructure_error": """concurrency_limit_reached no_concurrency_fallback no_valid_payment
        credit_exhausted budget_reached telephony_provider_permission_denied telephony_provider_unavailable
        sip_routing_error network_blocked""",
    "other": "scam_detected transfer_cancelled",
}
# Vapi's, with a few of each family of the hundreds that name a provider.
VAPI = {
    "user_stop": """customer-ended-call customer-ended-call-before-warm-transfer
        customer-ended-call-after-warm-transfer-attempt customer-ended-call-during-transfer""",
    "agent_stop": """assistant-ended-call assistant-said-end-call-phrase assistant-ended-call-with-hangup-task
        assistant-ended-call-after-message-spoken call.ending.hook-executed-say""",
    "ended": """manually-canceled vonage-completed call.in-progress.twilio-completed-call
        call.in-progress.sip-completed-call""",
    "transfer": """assistant-forwarded-call assistant-request-returned-forwarding-phone-number
        call.ringing.hook-executed-transfer call.ending.hook-executed-transfer""",
    "voicemail": "voicemail",
    "silence": "silence-timed-out",
    "timeout": "exceeded-max-duration",
    "user_error": "customer-did-not-give-microphone-permission",
    "no_answer": """customer-busy customer-did-not-answer twilio-reported-customer-misdialed vonage-rejected
        scheduled-call-deleted call.ringing.hook-executed-say
        call.ringing.sip-inbound-caller-hungup-before-call-connect""",
    "infrastructure_error": """call-start-error-neither-assistant-nor-server-set
        call.start.error-get-assistant call.start.error-subscription-frozen vonage-disconnected
        twilio-failed-to-connect-call vonage-failed-to-connect-call phone-call-provider-closed-websocket
        phone-call-provider-bypass-enabled-but-no-call-received
        call.ringing.error-sip-inbound-call-failed-to-connect
        call.in-progress.error-providerfault-outbound-sip-403-forbidden
        call.in-progress.error-vapifault-transport-never-connected
        call.in-progress.error-vapifault-transport-connected-but-call-not-active
        call.in-progress.error-vapifault-call-started-but-connection-to-transport-missing
        pipeline-error-openai-429-exceeded-quota pipeline-error-playht-out-of-credits
        pipeline-error-cartesia-requested-payment""",
    "error": """assistant-request-failed assistant-request-returned-error assistant-not-valid
        assistant-request-returned-unspeakable-error assistant-request-returned-invalid-assistant
        assistant-request-returned-no-assistant assistant-not-found assistant-join-timed-out worker-shutdown
        unknown-error database-error call.forwarding.operator-busy call.in-progress.error-transfer-failed
        call.in-progress.error-warm-transfer-silence-timeout call.in-progress.error-vapifault-worker-died
        call.in-progress.error-assistant-did-not-receive-customer-audio pipeline-error-cartesia-socket-hang-up
        pipeline-error-eleven-labs-system-busy-and-requested-upgrade pipeline-error-playht-request-timed-out
        pipeline-error-deepgram-returning-502-network-error""",
    "other": "call-deleted",
}


def by_stated(table):
    return {stated: ours for ours, names in table.items() for stated in names.split()}


def test_every_reason_in_retell_s_sdk():
    from retell.types import PhoneCallResponse

    reasons = get_args(get_args(PhoneCallResponse.model_fields["disconnection_reason"].annotation)[0])
    expected = {stated: "error" for stated in reasons if re.match("error_", stated)} | by_stated(RETELL)
    assert {stated: end_reason(stated) for stated in reasons} == expected


def test_every_reason_in_vapi_s_sdk():
    """The file lists the values of `CallEndedReason` in vapi-server-sdk 3.0.0."""
    named = by_stated(VAPI)
    for stated in (Path(__file__).parents[1] / "data/vapi-end-reasons.txt").read_text().split():
        if stated in named:
            expected = named[stated]
        elif re.search(r"^call\.start|sip-|never-connected|quota|funds|payment|credits", stated):
            expected = "infrastructure_error"
        else:
            assert stated.startswith(("pipeline-error", "call.in-progress.error", "call.forwarding"))
            expected = "error"
        assert end_reason(stated) == expected, stated


def test_vapi_s_reasons():
    assert {stated: end_reason(stated) for stated in by_stated(VAPI)} == by_stated(VAPI)
    assert all(end_reason(ours) == ours for ours in VAPI)
    assert in_words("silence-timed-out") == "silence timeout"


RETELL_CALL = retell_call("r") | {
    "tool_calls": [{"tool_call_id": "t", "start_time_sec": 3.2, "latency_ms": 600}]
}
RETELL_CALL["transcript_with_tool_calls"] += [
    {"role": "dtmf", "digit": "1"},
    {"role": "dtmf", "digit": "#"},
    {"role": "sms", "content": "Here", "time_sec": 9, "multimedia": [{"url": "u", "summary": "A receipt"}]},
]


def test_retell_s_keys_messages_and_tool_times():
    [call] = imported(as_json(RETELL_CALL))
    assert [turn.start_s for turn in call.turns] == [1, 3.2, 3.8, 4.5, None, 9]
    assert [turn.text for turn in call.turns[-2:]] == ["[keypad] 1#", "[SMS] Here [A receipt]"]


def span(name, second, values, **more):
    values = attributes({f"elevenlabs.{key}": value for key, value in values.items()})
    started = str((START_S + second) * 10**9)
    return {
        "name": f"elevenlabs.{name}",
        "spanId": f"s{second}",
        "startTimeUnixNano": started,
        "attributes": values,
    } | more


SPANS = [
    span("conversation", 0, {"termination_reason": "Call ended by remote party"}),
    span("recv.agent_response", 4, {"agent.text": "I cannot find it."}),
    span("tool.find_order", 2, {"tool.result": "Not found"}, status={"code": 2}),
    span("recv.user_transcript", 1, {"user.text": "Where is my order?"}),
]
AS_SPANS = ELEVENLABS | {
    "type": "post_call_transcription_otel",
    "data": {"conversation_id": "e1", "otlp_traces": {"resourceSpans": [{"scopeSpans": [{"spans": SPANS}]}]}},
}


@pytest.mark.parametrize("payload", [AS_SPANS, ELEVENLABS | {"type": "post_call_unredacted_transcription"}])
def test_each_of_elevenlabs_transcripts_gives_the_same_call(payload):
    def told(call):
        return call.key, call.started_at, call.outcome, [(t.role, t.text, t.error) for t in call.turns]

    [usual] = imported(as_json(ELEVENLABS))
    assert told(*imported(as_json(payload))) == told(usual)
    assert told(*hooked("elevenlabs", as_json(payload)).conversations) == told(usual)


@seeded(60)
@given(st.one_of(damaged_json(AS_SPANS), damaged_json(RETELL_CALL)))
def test_a_damaged_payload_gives_a_call_or_a_clear_error(data):
    check_import(data)
