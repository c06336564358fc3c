import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from tests.sites import KEY

CHECKS = [not_a_server_error, status_code_conformance, response_schema_conformance]


def test_no_generated_request_causes_a_server_error_or_an_undocumented_answer(site):
    site.book("0", slots=["default", "0"], cpc=1)
    site.click(site.select()["token"])
    schema = schemathesis.openapi.from_dict(site.http.get("/openapi.json").json())
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) > 20

    for operation in operations:
        modes = [operation.as_strategy(generation_mode=mode) for mode in GenerationMode]

        @settings(max_examples=20, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(st.one_of(modes))
        def check(case):
            headers = {"Authorization": f"Bearer {KEY}"}
            case.call_and_validate(site.url, headers=headers, checks=CHECKS, allow_redirects=False)

        check()
