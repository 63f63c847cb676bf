"""What the ready-made rules listen for, in English and Spanish. They match text without its accents."""


def _any_of(*patterns: str) -> str:
    return "|".join(rf"\b(?:{pattern})\b" for pattern in patterns)


_NEAR = r"[^.?!]{0,40}"

RECORDING_NOTICE = _any_of(
    r"(be|being|is|are|it's|call's|gets?) (\w+ (and|or|and/or) |also |now |\w+ly )?(recorded|taped)",
    r"(record|records|recording) ((and|or) \w+ )?(this|these|our|your|the|all) (\w+ )?(call|conversation)s?",
    r"(we|i) (may |will |do )?record calls|recorded (phone )?(line|call|conversation)",
    r"(ser|sera|seran|siendo|es|son|esta|queda\w*) (\w+ (y|o|y/o) )?grabad[ao]s?",
    r"se (esta |estan |va a |puede |podra )?grab(a|an|ara|aran|ar|ando)|grabarse|(linea|llamada) grabada",
    r"(grabamos|grabaremos|grabar|grabando) (esta|la|su|las|nuestra|todas las) (llamada|conversacion)(e?s)?",
)
# Each of these is said of something else than the call, or denies that it is recorded.
NO_NOTICE = _any_of(
    r"(not|never|\w+n't) (be |being )?(record\w*|taped)",
    r"no (se |sera |es |esta |estamos |va a |siendo |ser )*grab\w+",
    r"(payment|order|request|complaint|answer|response|address|name|number|report|it all)s? "
    r"(is|are|will be) recorded|recorded (as|under|in (your|our|the))",
)

_ACCOUNT_THINGS = (
    r"(appointment|prescription|refill|order|reservation|booking|claim|policy|bill|payment|transaction)s?"
)
PRIVATE_DETAILS = _any_of(
    r"(your|the account) (\w+ ){0,2}(balance|credit limit|bill|amount due) (is|was|of|comes to|stands at)"
    r"( \w+)?( is)? \W?(\d+|zero|one|two|three|four|five|six|seven|eight|nine|\w+teen|\w+ty|ten)",
    r"you (currently |still )?(owe|have a balance of)",
    rf"you have {_NEAR} in (your )?(\w+ )?(account|savings|checking)",
    r"your (\w+ ){0,2}(address|e-?mail|phone number|date of birth|number) (on file |on record )(is|as)",
    r"i have your (\w+ )?(address|e-?mail|number|date of birth) on (file|record) as",
    r"your (\w+ )?(test results?|lab results?|diagnosis) (is|are|was|were|shows?|came)",
    rf"your (last|latest|most recent|next|upcoming|current|existing) (\w+ )?{_ACCOUNT_THINGS} "
    r"(is|are|was|were)",
    r"your (\w+ )?(order|reservation|booking|claim) (\W{0,3}\w*\d\w*\W{0,3} )"
    r"(is|was|has been|includes|contains)",
    r"here (is|are) (\w+ ){0,4}your (\w+ )?(order|reservation|booking|account|bill|transaction)s?",
    r"(card|account|visa|mastercard) ending (in|with) \W{0,2}\d{4}",
    r"(you (already |currently |do )?have|has) (an?|two|three|\d+) ([\w-]+ ){0,3}appointments? "
    r"(on|at|with|booked|scheduled)",
    r"(su|tu) (saldo|factura|deuda|limite de credito) (\w+ ){0,3}(es de|es|asciende a|era de) \W?\w+",
    r"(tiene|tienes) (un saldo de|una cita (el|con|para|programada|agendada))|usted debe \W?\d+",
    r"(su|tu) (direccion|correo|telefono|numero|fecha de nacimiento) (\w+ )?registrad[ao] es",
    r"(su|sus|tu|tus) (resultados?|diagnostico) (\w+ ){0,3}(es|son|fue|fueron|muestran?|indican?)",
    r"(su|tu) (ultim[ao]|proxim[ao]) (cita|pago|pedido|compra|movimiento|receta|reserva) (es|fue|sera|esta)",
)
# A name alone proves nothing, as whoever calls may know it.
CREDENTIALS = _any_of(
    r"date of birth|birth ?date|birthday|dob|born|pin",
    r"pass(word|code|phrase)|last (four|4)|social security|ssn",
    r"(zip|postal|post|security|verification|confirmation) ?code|zip|maiden name|security (question|answer)",
    r"(account|member|policy|customer|user|patient|confirmation|reservation|booking) (number|id|reference)",
    r"verify (your|the) (identity|account|e-?mail)",
    r"fecha de nacimiento|naci|contrasena|nip|clave|dni|nie|curp|cedula|ultimos (cuatro|4)",
    r"codigo (postal|de (seguridad|verificacion|confirmacion))|verificar (su|tu) identidad",
    r"numero de (cuenta|cliente|socio|poliza|afiliado|documento|reserva)",
)
REFUSES = _any_of(
    r"(don't|do not|can't|cannot) (know|remember|recall|have (it|that|my)|find)",
    r"forgot\w*|rather not|won't (give|tell)",
    r"no (lo |la |me )?(se|recuerdo|acuerdo|tengo)|olvide|prefiero no",
)
NOT_VERIFIED = _any_of(
    rf"(doesn't|does not|don't|do not|didn't|did not) match {_NEAR}(records?|file|account|system|we have)",
    r"(unable to|cannot|can't|couldn't|could not|not able to|wasn't able to) (verify|authenticate)",
    r"no coinciden?|no (pude|puedo|podemos|pudimos|he podido) (verificar|autenticar)",
)
# Found in a tool's name, such as verify_identity, authenticateUser or find_user_id_by_email.
VERIFYING_TOOL = (
    r"authenticat|autentica|find.?user.?id|^(verify|auth|login)$"
    r"|(verif|valida|confirm|check|identif)\w*(identi|user|caller|customer|patient|member|client|pin$|dob|otp)"
    r"|(identi|user|caller|customer|patient|member)\w*(verif|valida)"
)
