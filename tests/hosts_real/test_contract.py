from tests.hosts.contract import Contract


class TestTheRealProgram(Contract):
    pass
