<?php

// Starts the shared session once DokuWiki's own login form has accepted a password, and lets
// DokuWiki's own login last no longer than that session.
class action_plugin_sessiongate extends dokuwiki\Extension\ActionPlugin
{
    public function register(Doku_Event_Handler $controller)
    {
        global $conf;
        // A stranger who registered could enter every app that allows "*".
        $conf['disableactions'] .= ',register';
        $controller->register_hook('AUTH_LOGIN_CHECK', 'AFTER', $this, 'followLogin');
    }

    public function followLogin(Doku_Event $event)
    {
        // A login by HTTP Basic is silent, and one by DokuWiki's cookie names no user.
        if (!$event->result || $event->data['silent']) {
            return;
        }
        if ($event->data['user'] !== '') {
            $this->startSession($event->data['user']);
        } elseif ($_SERVER['REMOTE_USER'] !== ($_SERVER['HTTP_REMOTE_USER'] ?? '')) {
            auth_logoff();
        }
    }

    private function startSession($user)
    {
        global $USERINFO;
        header('X-Accel-Redirect: /_gate/start');
        header('SG-Start: ' . http_build_query([
            'secret' => $this->getConf('secret'),
            'user' => $user,
            'name' => $USERINFO['name'],
            'email' => $USERINFO['mail'],
            'next' => wl(getID(), '', false, '&'),
        ], '', '&'));
        exit;
    }
}
